import { ask } from "../api";
import type { Host } from "../documents";
import { h, type Child } from "../dom";
import { findingsCard, rangeChoices, seriesCard, type Range } from "../history";
import { askNetwork, askUses } from "../network";
import { answers, badge, card, empty, facts, heading, linkTable, once, table } from "../parts";
import { counted, percent, size, time } from "../units";

let range: Range = "10min";
let extra = "";

function charts(name: string): Child {
  return once(ask("history", { arg: name }, 10), ({ series }) => {
    const usual = Object.entries({
      "Core available": /^cpu_available$/,
      "Memory free": /^memory_free_bytes$/,
      Sending: /^net\/.*sent_bps$/,
      Receiving: /^net\/.*received_bps$/,
    }).flatMap(([title, pattern]) =>
      series
        .filter((each) => pattern.test(each))
        .slice(0, 1)
        .map((each) => seriesCard(title, name, each, range)),
    );
    const onchange = (event: Event): unknown => (extra = (event.target as HTMLSelectElement).value);
    return [
      h(
        "div.controls",
        {},
        rangeChoices(range, (chosen) => (range = chosen)),
        h(
          "select",
          { "aria-label": "Another series", oninput: onchange },
          h("option", { value: "" }, "Another series…"),
          series.map((each) => h("option", { selected: each === extra }, each)),
        ),
      ),
      h("div.pairs", {}, series.includes(extra) && seriesCard(extra, name, extra, range), usual),
    ];
  });
}

function details(host: Host): Child {
  const network = askNetwork().value;
  const ways = network?.map.layout.nodes.find((node) => node.host && node.name === host.name)?.ways ?? [];
  const links = ways.flatMap((way) => network?.links.get(way.link ?? -1) ?? []);
  const properties = Object.entries(host.properties);
  return h(
    "div.stack",
    {},
    heading(host.name, [
      badge(host.state),
      " ",
      [
        host.site && `in ${host.site}`,
        host.cluster,
        host.addresses[0],
        host.gateways.length > 0 && `via ${host.gateways.join(", ")}`,
        `owned by ${host.owner}`,
        `heard ${time(Math.floor(host.age_s))} ago`,
      ]
        .filter(Boolean)
        .join(" · "),
    ]),
    facts([
      ["Core available", percent(host.cpu_available), `of one, among ${counted(host.cpus, "CPU")}`],
      ["Memory free", size(host.memory_free_bytes), `of ${size(host.memory_total_bytes)}`],
      ["Disk free", size(host.disk_free_bytes), `of ${size(host.disk_total_bytes)}`],
      ["Running", String(host.running), `in ${counted(host.slots, "slot")}`],
    ]),
    h(
      "div.stack",
      {},
      answers(host)
        ? charts(host.name)
        : h(
            "section.card",
            {},
            empty("These are its last readings. It keeps its own history, which shows when it is back."),
          ),
    ),
    card(
      "Its own links",
      links.length > 0
        ? linkTable(links, askUses())
        : empty(network?.has(host.name) ? "None was observed." : "It is not on the map yet."),
    ),
    h(
      "div.pairs",
      {},
      findingsCard([host.name], "None yet. Open one of its paths in the heat map to diagnose it."),
      card(
        "Properties",
        properties.length > 0
          ? table(
              [
                { title: "Key", cell: ([key]) => key },
                { title: "Value", cell: ([, value]) => h("span.verbatim", {}, value) },
              ],
              properties,
            )
          : empty(`None. Add some with \`isobar set ${host.name} KEY=VALUE\`.`),
      ),
    ),
  );
}

export function hostPage([name = ""]: string[]): Child {
  return once(ask("hosts", { arg: name }), ({ hosts: [host] }) =>
    host ? details(host) : empty("There is no such host."),
  );
}
