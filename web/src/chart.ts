// Lines over time, with bands. The pointer or the arrow keys read values off it.
import { h, redraw, type View } from "./dom";

export interface Line {
  name: string;
  points: [x: number, y: number][];
  band?: [x: number, low: number, high: number][];
}

export interface Chart {
  name: string;
  lines: Line[];
  formatX: (x: number, span: number) => string;
  formatY: (y: number) => string;
  ticksX: (first: number, last: number, most: number) => number[];
  height?: number;
}

const margin = { left: 76, right: 28, top: 10, bottom: 24 };
const widths = new Map<string, number>();
let cursor: { chart: string; x: number } | undefined;

function multiples(step: number, first: number, last: number, offset = 0): number[] {
  const start = Math.ceil((first - offset) / step);
  return Array.from(
    { length: Math.floor((last - offset) / step + 1e-9) - start + 1 },
    (_, place) => (start + place) * step + offset,
  );
}

function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 2.5, 5].find((factor) => factor * power >= least) ?? 10);
}

export function roundTicks(first: number, last: number, most: number): number[] {
  return multiples(roundStep((last - first) / most), first, last);
}

/** At round local times. */
export function clockTicks(first: number, last: number, most: number): number[] {
  const least = (last - first) / most;
  const steps = [1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
  const step = steps.find((each) => each >= least) ?? 86400 * Math.ceil(least / 86400);
  return multiples(step, first, last, 60 * new Date(1000 * first).getTimezoneOffset());
}

function nearest(line: Line, x: number): number {
  const distance = (place: number): number => Math.abs((line.points[place]?.[0] ?? Infinity) - x);
  return line.points.reduce((best, _, place) => (distance(place) < distance(best) ? place : best), 0);
}

export function chart({ name, lines, formatX, formatY, ticksX, height = 190 }: Chart): View {
  const width = widths.get(name) ?? 520;
  const marks = lines.flatMap((line) => [...line.points, ...(line.band ?? [])]);
  const xs = marks.map(([x]) => x);
  const ys = marks.flatMap(([, ...values]) => values);
  const last = Math.max(...xs);
  const first = Math.min(last - 1, ...xs);
  const lowest = Math.min(0, ...ys);
  const step = roundStep((Math.max(...ys) - lowest || 1) / 4);
  const [bottom, top] = [
    step * Math.floor(lowest / step),
    step * Math.max(1, Math.ceil(Math.max(...ys) / step - 1e-9)),
  ];
  const scale = (width - margin.left - margin.right) / (last - first);
  const atX = (x: number): number => Math.round(10 * (margin.left + (x - first) * scale)) / 10;
  const atY = (y: number): number =>
    Math.round(10 * (margin.top + ((top - y) / (top - bottom)) * (height - margin.top - margin.bottom))) / 10;
  const through = (points: number[][]): string => points.map(([x = 0, y = 0]) => [atX(x), atY(y)].join()).join(" ");

  const at = cursor?.chart === name ? cursor.x : undefined;
  const read = lines.map((line) => (at === undefined ? undefined : line.points[nearest(line, at)]));
  const point = (x: number | undefined): void => {
    cursor = x === undefined ? undefined : { chart: name, x };
    redraw();
  };
  const onkeydown = (event: KeyboardEvent): void => {
    const way = Number(event.key === "ArrowRight") - Number(event.key === "ArrowLeft");
    if (way !== 0 && lines[0]) point(lines[0].points[nearest(lines[0], at ?? last) + way]?.[0] ?? at ?? last);
  };
  const painted = (element: Element): void => {
    if (element.clientWidth === 0 || element.clientWidth === widths.get(name)) return;
    widths.set(name, element.clientWidth);
    redraw();
  };

  return h(
    "figure.chart",
    { painted },
    h(
      "svg",
      {
        height,
        role: "img",
        "aria-label": name,
        tabindex: 0,
        onkeydown,
        onpointermove: (event: PointerEvent) => {
          point(first + (event.offsetX - margin.left) / scale);
        },
        onpointerleave: () => {
          point(undefined);
        },
      },
      h(
        "g",
        {},
        multiples(step, bottom, top).map((y) => [
          h("line.rule", { x1: margin.left, x2: width - margin.right, y1: atY(y), y2: atY(y) }),
          h("text.tick", { x: margin.left - 8, y: atY(y) + 4, "text-anchor": "end" }, formatY(y)),
        ]),
      ),
      h(
        "g",
        {},
        ticksX(first, last, Math.max(2, width / 120)).map((x) =>
          h("text.tick", { x: atX(x), y: height - 6, "text-anchor": "middle" }, formatX(x, last - first)),
        ),
      ),
      lines.map(({ points, band = [] }, place) =>
        h(
          `g.tone${String(place)}`,
          {},
          h("polygon.band", { points: through([...band, ...band.map(([x, , high]) => [x, high]).reverse()]) }),
          h("polyline.line", { points: through(points) }),
          [...(points.length < 30 ? points : []), ...read.slice(place, place + 1)].map(
            (each) =>
              each && h("circle.dot", { cx: atX(each[0]), cy: atY(each[1]), r: each === read[place] ? 4.5 : 2.5 }),
          ),
        ),
      ),
    ),
    h(
      "figcaption",
      { "aria-live": "polite" },
      read[0] && [formatX(read[0][0], Math.min(60, last - first)), ": "],
      lines.map((line, place) => {
        const value = read[place];
        return h(
          `span.tone${String(place)}`,
          { class: lines.length > 1 && "key" },
          lines.length > 1 && `${line.name} `,
          value && formatY(value[1]),
        );
      }),
    ),
  );
}
