// A stored series with its forecast, and the doctor's findings: what hosts' and paths' pages share.
import { ask } from "./api";
import { chart, clockTicks, type Line } from "./chart";
import type { Finding } from "./documents";
import { h, type Child, type View } from "./dom";
import { badge, card, choices, empty, once, pathLink, prose } from "./parts";
import { ago, clock, formatFor, isShare } from "./units";

const ranges = { "10min": "", "1h": "", "1d": "5min", "7d": "30min", "30d": "2h" };
export type Range = keyof typeof ranges;

export function rangeChoices(chosen: Range, choose: (range: Range) => void): View {
  return choices("How far back", Object.keys(ranges) as Range[], chosen, choose);
}

/** A series with few samples is never averaged. */
export function seriesCard(title: string, host: string, series: string, range: Range, isSparse = false): View {
  const step = isSparse ? "" : ranges[range];
  const format = formatFor(series);
  const history = ask("history", { arg: [host, series], since: range, ...(step && { step }) }, 5);
  const trials = step
    ? []
    : (ask("forecast", { arg: `${host}:${series}`, backtest: true }, 5).value?.series[0]?.points ?? []);
  return card(
    title,
    once(history, ({ points, predicted, low, high: bound }) => {
      const [first = 0, last = 0] = [points[0]?.time_s, points[points.length - 1]?.time_s];
      const ceiling = isShare(series) ? 1 : Infinity;
      const high = Math.min(ceiling, bound);
      const line: Line = {
        name: series,
        points: points.map((point) => [point.time_s, point.value]),
        band: [
          ...trials
            .filter((trial) => trial.time_s >= first && trial.time_s <= last)
            .map((trial): [number, number, number] => [trial.time_s, trial.low, Math.min(ceiling, trial.high)]),
          [last, low, high],
          [last + Math.max(1, (last - first) / 25), low, high],
        ],
      };
      return [
        h(
          "p.note",
          {},
          step ? "Latest mean " : "Latest ",
          h("b", {}, format(points[points.length - 1]?.value ?? 0)),
          " · forecast ",
          h("b", {}, format(predicted)),
          ` · 90% band ${format(low)} to ${format(high)}`,
        ),
        chart({ name: title, lines: [line], formatX: clock, formatY: format, ticksX: clockTicks }),
      ];
    }),
  );
}

function findingText(finding: Finding): View {
  return h(
    "article.finding",
    {},
    h(
      "p",
      {},
      badge(finding.healthy ? "healthy" : finding.limit),
      " ",
      pathLink(finding),
      h("span.note", {}, ` · ${ago(finding.time_s)}`),
    ),
    h("p", {}, h("b", {}, finding.summary)),
    h(
      "ul.note",
      {},
      finding.evidence.map((line) => h("li", {}, line)),
    ),
    finding.remedies.map((remedy) => [
      h("p", {}, prose(remedy.advice)),
      remedy.commands.length > 0 &&
        h("pre", {}, remedy.host !== null && `# on ${remedy.host}\n`, remedy.commands.join("\n")),
    ]),
  );
}

/** On the paths from a host, or with two hosts, on one path. */
export function findingsCard(ends: string[], hint: string): Child {
  return card(
    "The doctor's findings",
    once(ask("doctor/last", { arg: ends }, 15), ({ findings }) =>
      findings.length > 0 ? findings.slice(0, ends.length === 1 ? 5 : 1).map(findingText) : empty(hint),
    ),
  );
}
