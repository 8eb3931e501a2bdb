// Every path at once: a table while numbers fit in it, and past that a picture, a dot to a path.
import { classes, h, redraw, type Child, type View } from "../dom";
import { askNetwork, type Network, type Path } from "../network";
import { choices, empty, heading, moveFocus, once, pathAddress, pathLink } from "../parts";
import { counted, number, rate, time } from "../units";

const mostInTable = 24;
const measures = ["Goodput", "Round trip"] as const;
/** From the worst to the best, in even steps of lightness. */
const shades = [
  [74, 20, 84],
  [166, 42, 92],
  [232, 108, 74],
  [247, 191, 112],
  [250, 240, 205],
];

let measure: (typeof measures)[number] = "Goodput";
let cursor = { row: 0, column: 1 };
let latest: Heat | undefined;

function shade(goodness: number): number[] {
  const place = goodness * (shades.length - 1);
  const [low = [], high = low] = shades.slice(Math.floor(place));
  return low.map((part, channel) => Math.round(part + ((high[channel] ?? 0) - part) * (place % 1)));
}

const palette = Array.from({ length: 256 }, (_, step) => shade(step / 255));
const css = (colour: number[] = []): string => `rgb(${colour.join()})`;

class Heat {
  readonly isRate = measure === "Goodput";
  readonly format = this.isRate ? rate : time;
  readonly count: number;
  readonly values: Float32Array;
  worst = this.isRate ? Infinity : 0;
  best = this.isRate ? 0 : Infinity;

  constructor(readonly network: Network) {
    this.count = network.names.length;
    this.values = new Float32Array(this.count ** 2).map((_, place) => {
      const [row, column] = [Math.floor(place / this.count), place % this.count];
      const value = this.isRate ? network.rate(row, column) : network.roundTrip(this.path(row, column));
      if (row === column || !Number.isFinite(value)) return NaN;
      if (value < this.worst === this.isRate) this.worst = value;
      if (value > this.best === this.isRate) this.best = value;
      return value;
    });
  }

  path(row: number, column: number): Path {
    return { from: this.network.names[row] ?? "", to: this.network.names[column] ?? "" };
  }

  value(row: number, column: number): number {
    return this.values[row * this.count + column] ?? NaN;
  }

  /** The value that gets the darkest shade. Paths that are all much alike should not look unlike. */
  darkest(): number {
    return this.isRate ? Math.min(this.worst, this.best / 4) : Math.max(this.worst, this.best * 4, 1e-3);
  }

  /** A place in the palette, on a logarithmic scale. */
  step(value: number): number {
    const log = (amount: number): number => Math.log(Math.max(amount, 1e-6));
    return Math.round((255 * (log(value) - log(this.darkest()))) / (log(this.best) - log(this.darkest())));
  }
}

function heatTable(heat: Heat): View {
  const { names, map } = heat.network;
  const starts = new Set(map.sites.map((site) => site.hosts[0]));
  const edge = (name: string): string | false => starts.has(name) && "starts";
  const cell = (row: number, column: number): Child => {
    const [value, path] = [heat.value(row, column), heat.path(row, column)];
    if (Number.isNaN(value)) return row !== column && "?";
    const step = heat.step(value);
    return h(
      "a",
      {
        href: pathAddress(path),
        "data-stop": true,
        tabindex: row === 0 && column === 1 ? 0 : -1,
        title: `${path.from} → ${path.to}: ${heat.format(value)}`,
        class: heat.network.wasMeasured(path) && "measured",
        style: `background:${css(palette[step])};color:${step < 118 ? "#fff" : "#111"}`,
      },
      number(heat.isRate ? value / 1e6 : Math.round(value * 1e5) / 100),
    );
  };
  return h(
    "table.heat",
    {
      onkeydown: moveFocus,
      class: classes({
        crowded: names.length > 12,
        upright: names.length * Math.max(...names.map((name) => name.length)) > 100,
      }),
    },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        h("td", { colspan: 2, rowspan: 2 }, "from ↓ to →"),
        map.sites.map((site) => h("th.starts", { colspan: site.hosts.length, scope: "colgroup" }, site.name)),
      ),
      h(
        "tr",
        {},
        names.map((name) => h("th.host", { scope: "col", class: edge(name) }, h("span", {}, name))),
      ),
    ),
    h(
      "tbody",
      {},
      names.map((name, row) => {
        const site = map.sites.find((each) => each.hosts[0] === name);
        return h(
          "tr",
          { class: edge(name) },
          site && h("th", { rowspan: site.hosts.length, scope: "rowgroup" }, site.name),
          h("th.host", { scope: "row" }, name),
          names.map((other, column) => h("td", { class: edge(other) }, cell(row, column))),
        );
      }),
    ),
  );
}

const paintedHeats = new WeakMap<Element, Heat>();

function paint(canvas: HTMLCanvasElement, heat: Heat): void {
  if (paintedHeats.get(canvas) === heat) return;
  paintedHeats.set(canvas, heat);
  const image = new ImageData(heat.count, heat.count);
  const dots = new Uint32Array(image.data.buffer);
  const colours = new Uint32Array(new Uint8Array(palette.flatMap((colour) => [...colour, 255])).buffer);
  heat.values.forEach((value, place) => (dots[place] = colours[heat.step(value)] ?? 0));
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

function heatPicture(heat: Heat): View {
  const share = (hosts: number): string => `${String((100 * hosts) / heat.count)}%`;
  const move = (row: number, column: number): void => {
    const within = (place: number): number => Math.min(heat.count - 1, Math.max(0, Math.floor(place)));
    cursor = { row: within(row), column: within(column) };
    redraw();
  };
  const follow = (event: MouseEvent): void => {
    const scale = heat.count / (event.target as Element).clientWidth;
    move(event.offsetY * scale, event.offsetX * scale);
  };
  const open = (): void => {
    if (cursor.row !== cursor.column) location.hash = pathAddress(heat.path(cursor.row, cursor.column));
  };
  const onkeydown = (event: KeyboardEvent): void => {
    if (event.key === "Enter") open();
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    const way = (back: string, on: string): number =>
      (event.shiftKey ? 10 : 1) * (Number(event.key === on) - Number(event.key === back));
    move(cursor.row + way("ArrowUp", "ArrowDown"), cursor.column + way("ArrowLeft", "ArrowRight"));
  };
  const sites = (side: string): View =>
    h(
      `div.sites.${side}`,
      {},
      heat.network.map.sites.map((site) =>
        h(
          "span",
          { style: `flex-basis:${share(site.hosts.length)}` },
          site.hosts.length > heat.count / 50 && site.name,
        ),
      ),
    );
  const value = heat.value(cursor.row, cursor.column);
  return h(
    "div.picture",
    {},
    h(
      "p.readout",
      { role: "status" },
      pathLink(heat.path(cursor.row, cursor.column)),
      ": ",
      h("b", {}, Number.isNaN(value) ? "–" : heat.format(value)),
      h("span.note", {}, " · point, or use the arrow keys and Shift; a click or Enter opens the path"),
    ),
    sites("across"),
    sites("down"),
    h(
      "div.plate",
      {},
      h("canvas", {
        // Shrunk with hard edges, it would lose whole rows.
        class: heat.count < 300 && "coarse",
        width: heat.count,
        height: heat.count,
        tabindex: 0,
        role: "img",
        "aria-label": "Heat map of all paths",
        onkeydown,
        onpointermove: follow,
        onclick: (event: MouseEvent) => {
          follow(event);
          open();
        },
        painted: (canvas: HTMLCanvasElement) => {
          paint(canvas, heat);
        },
      }),
      h("span.cursor", { style: `top:${share(cursor.row + 0.5)};left:${share(cursor.column + 0.5)}` }),
    ),
  );
}

export function heatMapPage(): Child {
  const known = askNetwork();
  if (!known.value && known.fault?.cause.includes("no map"))
    return [
      heading("Paths", ""),
      h("section.card", {}, empty("Nothing is measured yet. Start a survey on the map, or with `isobar survey`.")),
    ];
  return once(known, (network) => {
    if (latest?.network !== network || latest.isRate !== (measure === "Goodput")) latest = new Heat(network);
    const heat = latest;
    const isTable = heat.count <= mostInTable;
    return [
      heading(
        "Paths",
        `${counted(heat.count * (heat.count - 1), "path")}, from each row's host to each column's`,
        choices("What to show", measures, measure, (chosen) => (measure = chosen)),
      ),
      h(
        "section.card",
        {},
        h(
          "p.scale",
          {},
          heat.format(heat.darkest()),
          h("span", { style: `background:linear-gradient(90deg,${shades.map(css).join()})` }),
          heat.format(heat.best),
          isTable &&
            h(
              "span.note",
              {},
              `In ${heat.isRate ? "Mbit/s" : "ms"}. A bold path carried a probe; the others follow from the map.`,
            ),
        ),
        h("div.scrolls", {}, isTable ? heatTable(heat) : heatPicture(heat)),
      ),
    ];
  });
}
