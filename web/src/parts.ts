// What several pages are made of.
import { isReport, type Deed, type Known, type Parameters } from "./api";
import type { Fault, Host, Link, LinkUse } from "./documents";
import { h, type Attributes, type Child, type View } from "./dom";
import type { Path } from "./network";
import { ago, percent, rate } from "./units";

export const hostAddress = (name: string): string => `#/host/${encodeURIComponent(name)}`;
export const pathAddress = ({ from, to }: Path): string =>
  `#/path/${encodeURIComponent(from)}/${encodeURIComponent(to)}`;
export const hostLink = (name: string): Child => (isReport ? name : h("a", { href: hostAddress(name) }, name));
export const pathLink = (path: Path): View => h("a", { href: pathAddress(path) }, `${path.from} → ${path.to}`);

/** Words between backquotes are commands. */
export function prose(text: string): Child {
  return text.split("`").map((part, place) => (place % 2 === 1 ? h("code", {}, part) : part));
}

export function faultNote(fault: Fault | undefined): Child {
  return fault && h("p.fault", { role: "alert" }, prose(`${fault.cause}; ${fault.remedy}.`));
}

export const empty = (text: string): View => h("p.empty", {}, prose(text));

export function once<T>(known: Known<T>, show: (value: T) => Child): Child {
  return known.value
    ? show(known.value)
    : (faultNote(known.fault) ?? h("p.empty", { "aria-busy": "true" }, "Loading…"));
}

export function heading(title: string, note: Child, ...controls: Child[]): View {
  return h("div.heading", {}, h("div", {}, h("h1", {}, title), h("p.note", {}, note)), h("div.controls", {}, controls));
}

export function card(title: string, ...content: Child[]): View {
  return h("section.card", { "aria-label": title }, h("h2", {}, title), h("div", {}, content));
}

export function facts(entries: [name: string, value: Child, note?: Child][]): View {
  return h(
    "dl.facts",
    {},
    entries.map(([name, value, note]) => h("div", {}, h("dt", {}, name), h("dd", {}, value), h("dd.note", {}, note))),
  );
}

export interface Column<Row> {
  title: Child;
  cell: (row: Row) => Child;
  isNumber?: boolean;
}

export function table<Row>(columns: Column<Row>[], rows: Row[]): View {
  const kind = (column: Column<Row>): Attributes => ({ class: column.isNumber && "number" });
  return h(
    "div.scrolls",
    {},
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          columns.map((column) => h("th", { ...kind(column), scope: "col" }, column.title)),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((row) =>
          h(
            "tr",
            {},
            columns.map((column) => h("td", kind(column), column.cell(row))),
          ),
        ),
      ),
    ),
  );
}

export function meter(fraction: number, text: string): View {
  const width = percent(Math.min(1, Math.max(0, fraction) || 0));
  return h("span.meter", {}, h("span.track", {}, h("span", { style: `width:${width}` })), text);
}

export const badge = (state: string): View => h("span.badge", { "data-state": state }, state);
export const answers = (host: Host): boolean => host.state === "alive" || host.state === "suspect";

export function choices<T extends string>(
  label: string,
  options: readonly T[],
  chosen: T,
  choose: (option: T) => void,
): View {
  return h(
    "div.choices",
    { role: "group", "aria-label": label },
    options.map((option) =>
      h(
        "button",
        {
          type: "button",
          "aria-pressed": String(option === chosen),
          onclick: () => {
            choose(option);
          },
        },
        option,
      ),
    ),
  );
}

export function field(label: string, name: string, attributes: Attributes = {}): View {
  return h("label", {}, label, h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes }));
}

export function suggestions(id: string, values: string[]): View {
  return h(
    "datalist",
    { id },
    values.map((value) => h("option", { value })),
  );
}

/** Passes on the fields that are filled in, by name. */
export function form(submit: (values: Record<string, string[]>) => Promise<unknown>, ...content: Child[]): View {
  const onsubmit = (event: SubmitEvent): void => {
    event.preventDefault();
    const values: Record<string, string[]> = {};
    new FormData(event.target as HTMLFormElement).forEach((value, name) => {
      if (typeof value === "string" && value.trim()) (values[name] ??= []).push(value.trim());
    });
    void submit(values);
  };
  return h("form", { onsubmit }, content);
}

export function deedButton(
  label: string,
  deed: Deed,
  command: string,
  parameters: Parameters,
  question?: string,
): Child {
  const onclick = (): void => {
    if (!deed.isRunning && (question === undefined || confirm(question))) void deed.run(command, parameters);
  };
  return !isReport && h("button", { type: "button", onclick, "aria-busy": String(deed.isRunning) }, label);
}

export function linkTable(links: Link[], uses: Map<number, LinkUse>): View {
  const used = (link: Link): number => uses.get(link.id)?.used_bps ?? 0;
  const reserved = (link: Link): number => uses.get(link.id)?.reserved_bps ?? 0;
  const live: Column<Link>[] = [
    {
      title: "In use",
      cell: (link) => meter(used(link) / link.capacity_bps, used(link) > 0 ? rate(used(link)) : "idle"),
    },
    { title: "Reserved", isNumber: true, cell: (link) => (reserved(link) > 0 ? rate(reserved(link)) : "–") },
    { title: "Measured", isNumber: true, cell: (link) => ago(link.measured_at_s) },
  ];
  return table(
    [
      {
        title: "Link",
        cell: (link) => [link.name, link.kind === "cpu" && " (a processor)", h("span.note", {}, " ", link.detail)],
      },
      { title: "Goodput", isNumber: true, cell: (link) => rate(link.capacity_bps) },
      { title: "Confidence", isNumber: true, cell: (link) => percent(link.confidence) },
      ...(isReport ? [] : live),
    ],
    links,
  );
}

/** Lets the arrow keys move among the marked elements inside, so that Tab need not visit them all. */
export function moveFocus(event: KeyboardEvent): void {
  const step = ({ ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] } as const)[
    event.key as "ArrowUp"
  ] as readonly [number, number] | undefined;
  if (!step) return;
  event.preventDefault();
  const stops = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>("[data-stop]")];
  const here = event.target as HTMLElement;
  const { left, top } = here.getBoundingClientRect();
  const distance = (stop: Element): number => {
    const box = stop.getBoundingClientRect();
    const ahead = (box.top - top) * step[1];
    return ahead > 4 ? 2 * ahead + Math.abs(box.left - left) : 1e9;
  };
  const next =
    step[1] === 0
      ? stops[stops.indexOf(here) + step[0]]
      : stops.reduce((best, stop) => (distance(stop) < distance(best) ? stop : best), here);
  next?.focus();
}
