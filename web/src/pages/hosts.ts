import { ask } from "../api";
import type { Host } from "../documents";
import { h, type Child } from "../dom";
import { answers, badge, empty, field, heading, hostLink, meter, once, table, type Column } from "../parts";
import { byName, counted, percent, size, time } from "../units";

const pageLength = 100;

let filter = "";
let most = pageLength;
let order = { title: "Host", sign: 1 };

const propertiesText = (host: Host): string =>
  Object.entries(host.properties)
    .map((entry) => entry.join("="))
    .join(" ");
const reading =
  (show: (host: Host) => Child) =>
  (host: Host): Child =>
    answers(host) ? show(host) : "–";

const columns: (Column<Host> & { title: string; key: (host: Host) => string | number })[] = [
  { title: "Host", key: (host) => host.name, cell: (host) => hostLink(host.name) },
  { title: "State", key: (host) => host.state, cell: (host) => badge(host.state) },
  { title: "Site", key: (host) => host.site, cell: (host) => host.site },
  { title: "CPUs", isNumber: true, key: (host) => host.cpus, cell: (host) => String(host.cpus) },
  {
    title: "Core available",
    key: (host) => host.cpu_available,
    cell: reading((host) => meter(host.cpu_available, percent(host.cpu_available))),
  },
  {
    title: "Memory free",
    isNumber: true,
    key: (host) => host.memory_free_bytes,
    cell: reading((host) => size(host.memory_free_bytes)),
  },
  {
    title: "Disk free",
    isNumber: true,
    key: (host) => host.disk_free_bytes,
    cell: reading((host) => size(host.disk_free_bytes)),
  },
  {
    title: "Running",
    isNumber: true,
    key: (host) => host.running,
    cell: reading((host) => [host.running, host.slots].join("/")),
  },
  { title: "Age", isNumber: true, key: (host) => host.age_s, cell: (host) => time(Math.floor(host.age_s)) },
  {
    title: "Properties",
    key: propertiesText,
    cell: (host) => h("span.note.clipped", { title: propertiesText(host) }, propertiesText(host)),
  },
];

function compare(a: Host, b: Host): number {
  const key = columns.find((column) => column.title === order.title)?.key ?? (() => 0);
  const [first, second] = [key(a), key(b)];
  return order.sign * (typeof first === "string" ? byName(first, String(second)) : first - Number(second));
}

function sorter(title: string): Child {
  const onclick = (): unknown => (order = { title, sign: order.title === title ? -order.sign : 1 });
  return h("button.plain", { onclick }, title, order.title === title && (order.sign > 0 ? " ↑" : " ↓"));
}

export function hostsPage(): Child {
  return once(ask("hosts"), ({ hosts }) => {
    const words = filter.toLowerCase().split(" ");
    const shown = hosts
      .filter((host) => {
        const text = [host.name, host.state, host.site, propertiesText(host)].join(" ").toLowerCase();
        return words.every((word) => text.includes(word));
      })
      .sort(compare);
    const oninput = (event: Event): unknown => (filter = (event.target as HTMLInputElement).value);
    return [
      heading(
        "Hosts",
        `${counted(hosts.length, "host")}, ${hosts.filter(answers).length.toLocaleString("en")} alive`,
        field("", "filter", {
          type: "search",
          placeholder: "Name, state, site or property",
          "aria-label": "Filter",
          value: filter,
          oninput,
        }),
      ),
      h(
        "section.card",
        {},
        shown.length > 0
          ? table(
              columns.map((column) => ({ ...column, title: sorter(column.title) })),
              shown.slice(0, most),
            )
          : empty("No host matches."),
        shown.length > most &&
          h(
            "p",
            {},
            h(
              "button",
              { onclick: () => (most += pageLength) },
              `Show more of the other ${String(shown.length - most)}`,
            ),
          ),
      ),
    ];
  });
}
