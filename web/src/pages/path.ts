import { ask, Deed, isReport } from "../api";
import { h, type Child } from "../dom";
import { findingsCard, rangeChoices, seriesCard, type Range } from "../history";
import { askNetwork, askUses, type Network, type Path } from "../network";
import { card, deedButton, empty, facts, faultNote, heading, hostLink, linkTable, once, pathAddress } from "../parts";
import { percent, rate, time } from "../units";

const titles = { bandwidth_bps: "Goodput in probes", copy_bps: "Goodput in copies", rtt_s: "Round trip", loss: "Loss" };
const deeds = new Map<string, { probe: Deed; diagnosis: Deed }>();
let range: Range = "7d";

function charts({ from, to }: Path): Child {
  return once(ask("history", { arg: from }, 10), ({ series }) => {
    const cards = Object.entries(titles)
      .filter(([quantity]) => series.includes(`to/${to}/${quantity}`))
      .map(([quantity, title]) => seriesCard(title, from, `to/${to}/${quantity}`, range, true));
    return cards.length > 0
      ? [
          h(
            "div.controls",
            {},
            rangeChoices(range, (chosen) => (range = chosen)),
          ),
          h("div.pairs", {}, cards),
        ]
      : card("History", empty("None yet. Each probe of this path, and each long copy over it, adds a point."));
  });
}

function onTheMap(network: Network, path: Path): Child {
  const route = network.route(path);
  const limit = route[0];
  if (!limit) return h("section.card", {}, empty("This path is not on the map."));
  const cost = ask("cost", { arg: `${path.from}:${path.to}:1GB` }, 5).value;
  return [
    facts([
      [
        "Goodput",
        rate(limit.capacity_bps),
        `± ${percent(limit.spread)}, ${network.wasMeasured(path) ? "measured" : "from the map"}`,
      ],
      ["Round trip", time(network.roundTrip(path)), network.isRelayed(path) ? "through a gateway" : "direct"],
      ["Limited by", limit.name, limit.kind === "shared" ? "which other hosts share" : "a host's own"],
      ...(cost
        ? [
            ["1 GB now", time(cost.duration_s), `${time(cost.low_s)} to ${time(cost.high_s)}`] as [
              string,
              string,
              string,
            ],
          ]
        : []),
    ]),
    card("Links on the way, narrowest first", linkTable(route, askUses())),
  ];
}

export function pathPage([from = "", to = ""]: string[]): Child {
  const path = { from, to };
  const { probe, diagnosis } = deeds.get(pathAddress(path)) ?? { probe: new Deed(), diagnosis: new Deed() };
  deeds.set(pathAddress(path), { probe, diagnosis });
  const network = askNetwork().value;
  return h(
    "div.stack",
    {},
    heading(
      `${from} → ${to}`,
      [
        "From ",
        hostLink(from),
        " to ",
        hostLink(to),
        " · ",
        h("a", { href: pathAddress({ from: to, to: from }) }, "the way back"),
      ],
      deedButton("Probe now", probe, "probe", { arg: [from, to] }),
      deedButton("Diagnose", diagnosis, "doctor", { arg: [from, to] }),
    ),
    faultNote(probe.fault ?? diagnosis.fault),
    h("div.stack", {}, network && onTheMap(network, path)),
    !isReport && [
      findingsCard([from, to], "None yet. Diagnose loads the path for some seconds, and says what limits it."),
      h("div.stack", {}, charts(path)),
    ],
  );
}
