// Quantities as the command line writes them: three digits and a unit.

type Units = [name: string, scale: number][];

const thousands = (names: string[]): Units => names.map((name, power) => [name, 1000 ** power]);
const sizes = thousands(["B", "kB", "MB", "GB", "TB", "PB"]);
const rates = thousands(["bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"]);
const times: Units = [
  ["µs", 1e-6],
  ["ms", 1e-3],
  ["s", 1],
  ["min", 60],
  ["h", 3600],
  ["d", 86400],
];

export const number = (value: number): string =>
  String(Math.abs(value) < 1000 ? Number(value.toPrecision(3)) : Math.round(value));

function quantity(value: number, units: Units): string {
  const [name, scale] = units.filter((unit, place) => place === 0 || Math.abs(value) >= 0.9995 * unit[1]).pop() ?? [
    "",
    1,
  ];
  return `${number(value / scale)} ${name}`;
}

export const size = (bytes: number): string => quantity(Math.round(bytes), sizes);
export const rate = (bitsPerSecond: number): string => quantity(Math.round(bitsPerSecond), rates);
export const time = (seconds: number): string => (seconds < 1e-6 ? "0 s" : quantity(seconds, times));
export const percent = (fraction: number): string => `${number(Math.round(100 * fraction))}%`;
export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const now = (): number => Date.now() / 1000;

export function ago(timeS: number): string {
  const seconds = Math.max(0, now() - timeS);
  const step = seconds < 60 ? 1 : seconds < 3600 ? 60 : seconds < 86400 ? 3600 : 86400;
  return `${time(Math.floor(seconds / step) * step)} ago`;
}

/** With as much of the day and the seconds as tells apart the times within that span. */
export function clock(timeS: number, spanS = Infinity): string {
  return new Date(1000 * timeS).toLocaleString(undefined, {
    ...(spanS > 86400 && { month: "short", day: "numeric" }),
    hour: "2-digit",
    minute: "2-digit",
    ...(spanS < 420 && { second: "2-digit" }),
    hourCycle: "h23",
  });
}

export const isShare = (series: string): boolean => /(cpu_available|cpu_current|_pressure|_busy|loss)$/.test(series);

/** A series carries its unit in its name. */
export function formatFor(series: string): (value: number) => string {
  if (series.endsWith("_bps")) return rate;
  if (series.endsWith("_bytes")) return size;
  if (series.endsWith("_s") && !series.endsWith("_per_s")) return time;
  return isShare(series) ? (value) => `${number(100 * value)}%` : number;
}

export const byName = new Intl.Collator("en", { numeric: true }).compare;
