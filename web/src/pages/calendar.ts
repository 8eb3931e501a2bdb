import { ask, Deed } from "../api";
import { clockTicks } from "../chart";
import type { Reservation } from "../documents";
import { h, type Child } from "../dom";
import { card, deedButton, empty, faultNote, field, form, heading, once, pathLink, suggestions } from "../parts";
import { clock, counted, now, rate } from "../units";

interface Row {
  title: Child;
  note: string;
  bars: { start: number; end: number; text: string }[];
  action: Child;
}

const reserving = new Deed();
const ending = new Deed();

/** From now to `last`. */
function timeline(rows: Row[], last: number, kind: string): Child {
  const first = now();
  const at = (time: number): number => (100 * (Math.max(first, time) - first)) / (last - first);
  const ticks = clockTicks(first, last, 7).filter((tick) => at(tick) > 6 && at(tick) < 96);
  const rules = ticks.map((tick) => h("span.rule", { style: `left:${String(at(tick))}%` }));
  return h(
    "div.scrolls",
    {},
    h(
      "div.timeline",
      {},
      h(
        "div.row",
        {},
        h("span"),
        h(
          "div.axis",
          {},
          h("span.now", {}, "now"),
          ticks.map((tick) => h("span", { style: `left:${String(at(tick))}%` }, clock(tick, last - first))),
        ),
      ),
      rows.map((row) =>
        h(
          "div.row",
          {},
          h("div", {}, h("b", {}, row.title), h("p.note", {}, row.note)),
          h(
            "div.lane",
            {},
            rules,
            row.bars.map(({ start, end, text }) =>
              h(
                `span.bar.${kind}`,
                {
                  style: `left:${String(at(start))}%;width:${String(at(end) - at(start))}%`,
                  title: `${text}, ${clock(start)} to ${clock(end)}`,
                },
                text,
              ),
            ),
          ),
          h("div", {}, row.action),
        ),
      ),
    ),
  );
}

function period(start: number, end: number): string {
  return `${start < now() ? "now" : clock(start)} to ${clock(end)}`;
}

function reservationForm(): Child {
  const reserve = ({ from = [], to = [], ...options }: Record<string, string[]>): Promise<boolean> =>
    reserving.run("reserve", { arg: [...from, ...to].join(":"), ...options });
  return card(
    "Reserve bandwidth",
    form(
      reserve,
      h(
        "div.fields",
        {},
        field("From", "from", { required: true, list: "hosts" }),
        field("To", "to", { required: true, list: "hosts" }),
        field("Rate", "rate", { required: true, placeholder: "20Mbit" }),
        field("How long", "for", { required: true, value: "1h" }),
        field("Starting at", "at", { placeholder: "now, 90m or 22:00" }),
        h("button.primary", { "aria-busy": String(reserving.isRunning) }, "Reserve"),
      ),
    ),
    suggestions("hosts", ask("hosts", {}, 30).value?.hosts.map((host) => host.name) ?? []),
    faultNote(reserving.fault),
    h(
      "p.note",
      {},
      "Isobar paces its own transfers to honour a reservation. It cannot hold back other traffic. A time of day is that of the portal's machine.",
    ),
  );
}

function reservationRows(pieces: Reservation[]): Row[] {
  const rows = new Map<string, Row>();
  for (const { id, user, from, to, start_s, end_s, rate_bps } of [...pieces].sort((a, b) => a.start_s - b.start_s)) {
    const key = [id, from, to].join();
    const bars = [...(rows.get(key)?.bars ?? []), { start: start_s, end: end_s, text: rate(rate_bps) }];
    rows.set(key, {
      title: pathLink({ from, to }),
      note: `${user}, ${period(bars[0]?.start ?? start_s, end_s)}`,
      bars,
      action: deedButton("Cancel", ending, "reserve", { cancel: id }, `Cancel the reservation ${id}?`),
    });
  }
  return [...rows.values()];
}

export function calendarPage(): Child {
  const [reservations, clusters] = [ask("reserve/list"), ask("vcluster/list")];
  const paths = reservationRows(reservations.value?.reservations ?? []);
  const hosts =
    clusters.value?.clusters.map((each): Row => ({
      title: `@${each.name}`,
      note: `${each.users.join(", ")}, ${period(each.from_s, each.until_s)}`,
      bars: [{ start: each.from_s, end: each.until_s, text: counted(each.hosts.length, "host") }],
      action: deedButton("End", ending, "vcluster/remove", { arg: each.name }, `End @${each.name}?`),
    })) ?? [];
  const last = Math.max(now() + 600, ...[...paths, ...hosts].flatMap((row) => row.bars.map((bar) => bar.end)));
  return h(
    "div.stack",
    {},
    heading("Calendar", "Bandwidth and hosts that are set aside"),
    faultNote(ending.fault),
    card(
      "Bandwidth",
      once(reservations, () => (paths.length > 0 ? timeline(paths, last, "reserved") : empty("Nothing is reserved."))),
    ),
    card(
      "Virtual clusters",
      once(clusters, () =>
        hosts.length > 0 ? timeline(hosts, last, "picked") : empty("None. Make one by picking hosts on the map."),
      ),
    ),
    reservationForm(),
  );
}
