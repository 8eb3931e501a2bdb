// Hosts, picked on the map, become a virtual cluster.
import { ask, Deed } from "../api";
import { h } from "../dom";
import { card, deedButton, faultNote, field, form, prose, suggestions } from "../parts";
import { byName, clock, counted } from "../units";
import type { Tool } from "./map";

const mostNamed = 24;
const picked = new Set<string>();
const making = new Deed();
const removing = new Deed();
let made = "";

async function make({ name = [], ...options }: Record<string, string[]>): Promise<void> {
  if (picked.size === 0 || !(await making.run("vcluster/add", { arg: [...name, [...picked].join()], ...options })))
    return;
  made = name.join();
  picked.clear();
}

function namesText(names: string[]): string {
  return [...names].sort(byName).slice(0, mostNamed).join(", ") + (names.length > mostNamed ? ", …" : "");
}

export function clusterPicker(): Tool {
  const clusters = ask("vcluster/list").value?.clusters ?? [];
  const users =
    ask("users", {}, 30)
      .value?.users.filter((user) => !user.revoked)
      .map((user) => user.name) ?? [];
  return {
    hostMark: (name) => (picked.has(name) ? "picked" : undefined),
    linkMark: () => undefined,
    pick: (names) => {
      const adds = names.some((name) => !picked.has(name));
      for (const name of names) picked[adds ? "add" : "delete"](name);
    },
    panel: [
      card(
        "New virtual cluster",
        h(
          "p.note",
          { role: "status" },
          picked.size > 0
            ? `${counted(picked.size, "host")}: ${namesText([...picked])}`
            : "Click hosts on the map, or a site's name for all of its hosts.",
        ),
        form(
          make,
          h(
            "div.fields",
            {},
            field("Name", "name", { required: true }),
            field("For users", "users", {
              required: true,
              list: "users",
              value: users.length === 1 ? users[0] : undefined,
            }),
          ),
          h(
            "div.fields",
            {},
            field("How long", "for", { required: true, value: "4h" }),
            field("Starting in", "in", { placeholder: "now" }),
          ),
          suggestions("users", users),
          h(
            "button.primary",
            { disabled: picked.size === 0, "aria-busy": String(making.isRunning) },
            "Reserve these hosts",
          ),
        ),
        faultNote(making.fault),
        making.value !== undefined &&
          h("p.good", { role: "status" }, prose(`Made. Use it as in \`isobar run -w @${made} -- hostname\`.`)),
      ),
      clusters.length > 0 &&
        card(
          "Virtual clusters",
          faultNote(removing.fault),
          clusters.map((cluster) =>
            h(
              "div.entry",
              {},
              h(
                "div",
                {},
                h("b", {}, `@${cluster.name}`),
                h(
                  "p.note",
                  {},
                  `${namesText(cluster.hosts)} for ${cluster.users.join(", ")}, until ${clock(cluster.until_s)}`,
                ),
              ),
              deedButton("End", removing, "vcluster/remove", { arg: cluster.name }, `End @${cluster.name}?`),
            ),
          ),
        ),
    ],
  };
}
