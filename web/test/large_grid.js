// No lab holds 1,000 hosts, so the real portal is put beside a script that stands for `isobar`. Its
// map is a saved one that the real program has laid out.
import { execFileSync } from "node:child_process";
import { copyFileSync, realpathSync, writeFileSync } from "node:fs";
import { which } from "./support.js";

const [siteCount, siteSize] = [20, 50];
const count = siteCount * siteSize;
const nameOf = (place) => `n${String(place).padStart(4, "0")}`;
const range = (first, end) => (first < end ? [`n[${nameOf(first).slice(1)}-${nameOf(end - 1).slice(1)}]`] : []);

function largeMap(oddName) {
  const links = [];
  const addCut = (name, first, end, capacity_bps) => {
    const [inside, outside] = [range(first, end).join(), [...range(0, first), ...range(end, count)].join()];
    for (const [way, from, to] of [
      ["out", inside, outside],
      ["in", outside, inside],
    ]) {
      const measured = {
        capacity_bps,
        samples_bps: [capacity_bps],
        spread: 0.02,
        confidence: 1,
        measured_at_s: Date.now() / 1000,
        background_bps: 0,
      };
      links.push({
        id: links.length + 1,
        name: `${name} ${way}`,
        detail: "",
        kind: "",
        paths: [{ from, to }],
        ...measured,
      });
    }
  };
  addCut(oddName, 0, 5 * siteSize, 2e8);
  for (let site = 0; site < siteCount; site++)
    addCut(`s${site}`, site * siteSize, (site + 1) * siteSize, 1e8 * (1 + (site % 7)));
  const hosts = Array.from({ length: count }, (_, place) => {
    const anchor = Math.floor(place / siteSize);
    addCut(nameOf(place), place, place + 1, place % 331 === 330 ? 1e7 : 9.4e8);
    return { name: nameOf(place), site: `s${anchor}`, anchor, to_anchor_s: 1e-4 };
  });
  const sites = [...Array(siteCount).keys()];
  const anchor_rtt_s = sites.map((from) => sites.map((to) => 0.003 * Math.abs(from - to)));
  return {
    format: 1,
    version: 1,
    surveyed_at_s: Date.now() / 1000,
    hosts,
    links,
    anchor_rtt_s,
    not_observed: [],
    measured: {},
    remarks: [],
    relayed: [],
  };
}

/** Returns the portal's program. Each host is a copy of the one in `sample`. */
export function largeGrid(folder, sample, oddName) {
  const real = realpathSync(which("isobar"));
  const map = largeMap(oddName);
  const hosts = map.hosts.map(({ name, site }, place) => ({
    ...sample.hosts[0],
    name,
    site,
    cpu_available: place % 9 ? 1 : 0.3,
  }));
  const documents = { saved: map, hosts: { hosts }, traffic: { map_version: 1, links: [], copies: [] } };
  for (const [name, document] of Object.entries(documents))
    writeFileSync(`${folder}/${name}`, JSON.stringify(document, null, 2));
  writeFileSync(
    `${folder}/map`,
    execFileSync(real, ["--json", "map", "--layout", "--map", `${folder}/saved`], { maxBuffer: 1 << 26 }),
  );
  const script = `#!/bin/sh
case $2 in
  hosts | map | traffic) exec cat ${folder}/$2 ;;
  *) exec '${real}' "$@" ;;
esac`;
  writeFileSync(`${folder}/isobar`, script, { mode: 0o755 });
  copyFileSync(`${real}-web`, `${folder}/isobar-web`);
  return `${folder}/isobar-web`;
}
