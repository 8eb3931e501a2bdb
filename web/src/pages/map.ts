import { ask, Deed, isReport } from "../api";
import { diagram, type Scene } from "../diagram";
import { h, redraw, type Child } from "../dom";
import { askNetwork, askUses, type Network } from "../network";
import { card, choices, deedButton, empty, faultNote, heading, hostAddress, linkTable, once, prose } from "../parts";
import { ago, byName, clock, counted } from "../units";
import { clusterPicker } from "./cluster_picker";
import { comparison } from "./comparison";

/** What a click on the map does, and the panel that goes with it. */
export interface Tool extends Pick<Scene, "hostMark" | "linkMark" | "pick"> {
  panel: Child;
}

const modes = isReport
  ? (["Browse", "Compare paths"] as const)
  : (["Browse", "Compare paths", "Virtual cluster"] as const);
const survey = new Deed();
let mode: (typeof modes)[number] = "Browse";
let width = 800;

function browser(network: Network | undefined): Tool {
  const key = (kind: string, text: string): Child => h("li", {}, h(`span.swatch.${kind}`), text);
  const remarks = network ? [...network.map.outliers, ...network.map.remarks] : [];
  return {
    hostMark: () => undefined,
    linkMark: () => undefined,
    pick: ([name = ""], isSite) => {
      if (!isSite && !isReport) location.hash = hostAddress(name);
    },
    panel: [
      network
        ? card(
            "Findings",
            remarks.length > 0
              ? h(
                  "ul",
                  {},
                  remarks.map((remark) => h("li", {}, prose(remark))),
                )
              : empty("No host stands out from its neighbours."),
          )
        : card(
            "No map yet",
            h(
              "p",
              {},
              prose(
                "A survey measures the paths and finds the links that they share. It loads the network for some seconds. Start one here, or with `isobar survey`.",
              ),
            ),
          ),
      card(
        "How to read it",
        h(
          "p.note",
          {},
          "A label is a shared link's goodput, out of a site or into it. Under a host's name is its own narrowest link.",
        ),
        h(
          "ul.legend",
          {},
          !isReport && [
            key("used", "Part of a link in use"),
            key("reserved", "Part that is reserved"),
            key("load", "A host's processors are busy"),
            key("dead", "Dead"),
          ],
          key("outlier", "Slower than its neighbours"),
          key("unseen", "Too wide for the hosts to fill"),
        ),
      ),
    ],
  };
}

function summary(network: Network | undefined, states: string[]): string {
  const dead = states.filter((state) => state === "dead").length;
  const hosts = counted(
    isReport ? (network?.names.length ?? 0) : states.filter((state) => state !== "left").length,
    "host",
  );
  if (!network) return hosts;
  const { sites, surveyed_at_s } = network.map;
  return `${hosts} in ${counted(sites.length, "site")}${dead > 0 ? `, ${String(dead)} dead` : ""} · surveyed ${isReport ? clock(surveyed_at_s) : ago(surveyed_at_s)}`;
}

function measure(element: Element): void {
  if (element.clientWidth === width) return;
  width = element.clientWidth;
  redraw();
}

export function mapPage(): Child {
  const known = askNetwork();
  const network = known.value;
  const uses = askUses();
  const directory = isReport ? { value: { hosts: [] } } : ask("hosts");
  const tool = mode === "Browse" ? browser(network) : mode === "Compare paths" ? comparison(network) : clusterPicker();
  const shared =
    network?.map.links.filter((link) => link.kind === "shared").sort((a, b) => byName(a.name, b.name)) ?? [];
  return once(network || known.fault ? directory : {}, ({ hosts }) => [
    heading(
      "Map",
      summary(
        network,
        hosts.map((host) => host.state),
      ),
      choices("What a click does", modes, mode, (chosen) => (mode = chosen)),
      deedButton(
        network ? "Survey again" : "Survey",
        survey,
        "survey",
        {},
        "A survey loads the network for some seconds. Start one?",
      ),
    ),
    faultNote(survey.fault),
    h(
      "div.split",
      {},
      h(
        "div.stack",
        {},
        h(
          "section.card",
          {},
          h(
            "div.scrolls",
            { painted: measure },
            diagram({ network, hosts: new Map(hosts.map((host) => [host.name, host])), uses, width, ...tool }),
          ),
        ),
        network &&
          card(
            "Shared links",
            shared.length > 0
              ? linkTable(shared, uses)
              : empty("None was observed: no load that the hosts could make filled one."),
          ),
      ),
      h("aside.stack", { "data-key": mode }, tool.panel),
    ),
  ]);
}
