import { Deed } from "../api";
import { chart, roundTicks, type Line } from "../chart";
import type { Simulation } from "../documents";
import { h, type Child } from "../dom";
import { card, empty, faultNote, field, form, heading, table } from "../parts";
import { number, size } from "../units";

const networks = {
  exponential: "Exponential",
  tree: "Tree of sites",
  ring: "Ring of sites",
  clique: "Clique of sites",
  grid: "This grid's map",
};
const policies = ["adaptive", "hierarchical", "super-peer", "random"];

let network = "exponential";
let runs: { policy: string; deed: Deed<Simulation> }[] = [];

const isRunning = (): boolean => runs.some(({ deed }) => deed.isRunning);

async function simulate({ policy: chosen = [], ...options }: Record<string, string[]>): Promise<void> {
  if (isRunning()) return;
  runs = chosen.map((policy) => ({ policy, deed: new Deed<Simulation>() }));
  for (const { policy, deed } of runs) if (!(await deed.run("sim/gossip", { policy, ...options }))) return;
}

function settings(): Child {
  return card(
    "Settings",
    form(
      simulate,
      h(
        "label",
        {},
        "Network",
        h(
          "select",
          { name: "platform", oninput: (event: Event) => (network = (event.target as HTMLSelectElement).value) },
          Object.entries(networks).map(([value, text]) => h("option", { value, selected: value === network }, text)),
        ),
      ),
      h(
        "div.fields",
        {},
        field("Hosts", "hosts", { value: 200, type: "number", min: 2, disabled: network === "grid" }),
        field("Duration", "duration", { value: "600s" }),
      ),
      h("div.fields", {}, field("Refresh", "refresh", { value: "10s" }), field("Expiry", "expiry", { value: "150s" })),
      h(
        "div.fields",
        {},
        field("Hosts that fail", "fail", { placeholder: "such as 10%" }),
        field("Seed", "seed", { value: 1, type: "number", min: 0 }),
      ),
      h(
        "fieldset",
        {},
        h("legend", {}, "Policies"),
        policies.map((value) =>
          h("label.check", {}, h("input", { type: "checkbox", name: "policy", value, checked: true }), value),
        ),
      ),
      h("button.primary", { "aria-busy": String(isRunning()) }, "Run"),
    ),
  );
}

function results(): Child {
  const ended = runs.flatMap(({ policy, deed: { value } }) => (value ? [{ policy, ...value }] : []));
  const lines = ended.map(({ policy, curve }): Line => ({
    name: policy,
    points: curve.map((point) => [point.time_s, point.gir]),
  }));
  return card(
    "Global information rate (GIR)",
    h("p.note", {}, "How fresh the hosts' records of each other are: 1 if all are new, 0 if all have expired."),
    runs.map(({ deed }) => faultNote(deed.fault)),
    ended.length === 0
      ? empty(isRunning() ? "Running…" : "Choose a network and policies, and run them.")
      : [
          chart({
            name: "GIR over time",
            lines,
            height: 320,
            formatX: (x) => `${number(x)} s`,
            formatY: number,
            ticksX: roundTicks,
          }),
          table(
            [
              { title: "Policy", cell: (run) => run.policy },
              { title: "Mean GIR", isNumber: true, cell: (run) => run.gir.toFixed(3) },
              { title: "Spread (GIV)", isNumber: true, cell: (run) => run.giv.toFixed(3) },
              { title: "Sent in all", isNumber: true, cell: (run) => size(run.sent_bytes) },
              { title: "Busiest host", isNumber: true, cell: (run) => size(run.busiest_bytes) },
            ],
            ended,
          ),
        ],
  );
}

export function simulationPage(): Child {
  return [
    heading("Simulation", "The agents' own gossip code, on a simulated network. Nothing is sent on yours."),
    h("div.split", {}, h("div.stack", {}, results()), h("aside.stack", {}, settings())),
  ];
}
