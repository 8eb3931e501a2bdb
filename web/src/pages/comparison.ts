// Two paths, chosen on the map, and what they share.
import { ask } from "../api";
import type { Link } from "../documents";
import { h, type Child } from "../dom";
import type { Network, Path } from "../network";
import { card, empty, field, pathLink, suggestions } from "../parts";
import { rate, time } from "../units";
import type { Tool } from "./map";

const trialSize = "100MB";
/** From and to of the first path, and then of the second. */
const ends = ["", "", "", ""];

const pathAt = (place: number): Path => ({ from: ends[place] ?? "", to: ends[place + 1] ?? "" });
const markOf = (first: boolean, second: boolean): string | undefined =>
  first && second ? "both" : first ? "first" : second ? "second" : undefined;

function endField(label: string, place: number): Child {
  return field(label, `end${String(place)}`, {
    list: "mapped",
    oninput: (event: Event) => (ends[place] = (event.target as HTMLInputElement).value.trim()),
    painted: (input: HTMLInputElement) => {
      if (input.value.trim() !== ends[place]) input.value = ends[place] ?? "";
    },
  });
}

function pathPanel(title: string, place: number, route: Link[]): Child {
  return h(
    `fieldset.${place === 0 ? "first" : "second"}`,
    {},
    h("legend", {}, title),
    h("div.fields", {}, endField("From", place), endField("To", place + 1)),
    route[0] &&
      h("p.note", {}, pathLink(pathAt(place)), ` gets ${rate(route[0].capacity_bps)}, limited by ${route[0].name}.`),
  );
}

function verdict(shared: Link[]): Child {
  const transfers = [0, 2].map(pathAt).map(({ from, to }) => `${from}:${to}:${trialSize}`);
  const together = ask("cost", { arg: transfers }, 5).value?.flows;
  const alone = transfers.map((arg) => ask("cost", { arg }, 5).value?.duration_s);
  return h(
    "div.verdict",
    { role: "status" },
    h("p", {}, h("b", {}, shared.length > 0 ? "They share" : "They share no link.")),
    h(
      "ul",
      {},
      shared.map((link) => h("li", {}, `${link.name}, ${rate(link.capacity_bps)}`)),
    ),
    together?.map((flow, place) =>
      h(
        "p.note",
        {},
        `100 MB on the ${place === 0 ? "first" : "second"} path: ${time(alone[place] ?? 0)} alone, ${time(flow.duration_s)} beside the other.`,
      ),
    ),
  );
}

export function comparison(network: Network | undefined): Tool {
  const [first = [], second = []] = [0, 2].map((place) => network?.route(pathAt(place)));
  const crosses = (route: Link[], id: number): boolean => route.some((link) => link.id === id);
  return {
    hostMark: (name) => markOf(ends.slice(0, 2).includes(name), ends.slice(2).includes(name)),
    linkMark: (id) => markOf(crosses(first, id), crosses(second, id)),
    pick: ([name = ""], isSite) => {
      if (isSite) return;
      if (!ends.includes("")) ends.fill("");
      ends[ends.indexOf("")] = name;
    },
    panel: card(
      "Compare two paths",
      network
        ? [
            h("p.note", {}, "Click the hosts at their ends, in order, or type their names."),
            pathPanel("First path", 0, first),
            pathPanel("Second path", 2, second),
            suggestions("mapped", network.names),
            first.length > 0 && second.length > 0 && verdict(first.filter((link) => second.includes(link))),
          ]
        : empty("That needs a map."),
    ),
  };
}
