// The map's document, indexed for the questions that pages ask.
import { ask, refresh, type Known } from "./api";
import type { Block, Link, LinkUse, MapDocument } from "./documents";

export interface Path {
  from: string;
  to: string;
}

/** Reads a list as the map writes it, such as `n[01-03,07],gpu2`. */
function expand(list: string): string[] {
  return [...list.matchAll(/([^,[]*)\[([^\]]*)\]|[^,[]+/g)].flatMap(([whole, stem = "", ranges]) =>
    (ranges?.split(",") ?? [""]).flatMap((range) => {
      const [first = "", last] = range.split("-");
      if (last === undefined) return [ranges === undefined ? whole : stem + first];
      const length = Number(last) - Number(first) + 1;
      return Array.from(
        { length },
        (_, step) => stem + String(BigInt(first) + BigInt(step)).padStart(first.length, "0"),
      );
    }),
  );
}

export class Network {
  /** Site by site. */
  readonly names: string[];
  readonly links: Map<number, Link>;
  private readonly hosts: Map<string, MapDocument["hosts"][number]>;
  private readonly places: Map<string, number>;
  private readonly lists = new Map<string, Set<number>>();
  private rates?: Float32Array;

  constructor(readonly map: MapDocument) {
    this.names = map.sites.flatMap((site) => site.hosts);
    this.links = new Map(map.links.map((link) => [link.id, link]));
    this.hosts = new Map(map.hosts.map((host) => [host.name, host]));
    this.places = new Map(this.names.map((name, place) => [name, place]));
  }

  has(name: string): boolean {
    return this.hosts.has(name);
  }

  /** Narrowest first. */
  route(path: Path): Link[] {
    return this.map.links
      .filter((link) => this.holds(link.paths, path))
      .sort((a, b) => a.capacity_bps - b.capacity_bps);
  }

  roundTrip({ from, to }: Path): number {
    const [a, b] = [this.hosts.get(from), this.hosts.get(to)];
    return a && b ? Math.max(this.map.anchor_rtt_s[a.anchor]?.[b.anchor] ?? 0, a.to_anchor_s, b.to_anchor_s) : NaN;
  }

  wasMeasured({ from, to }: Path): boolean {
    return (
      Object.keys(this.map.measured).includes(from) &&
      this.holds([{ from, to: this.map.measured[from] ?? "" }], { from, to })
    );
  }

  isRelayed(path: Path): boolean {
    return this.holds(this.map.relayed, path);
  }

  /** The goodput between two places in `names`. Infinite where no link is known. */
  rate(from: number, to: number): number {
    this.rates ??= this.allRates();
    return this.rates[from * this.names.length + to] ?? Infinity;
  }

  private allRates(): Float32Array {
    const count = this.names.length;
    const rates = new Float32Array(count * count).fill(Infinity);
    for (const link of [...this.map.links].sort((a, b) => b.capacity_bps - a.capacity_bps)) {
      for (const block of link.paths) {
        const targets = [...this.members(block.to)];
        for (const from of this.members(block.from))
          for (const to of targets) rates[from * count + to] = link.capacity_bps;
      }
    }
    return rates;
  }

  private holds(blocks: Block[], { from, to }: Path): boolean {
    const has = (list: string, name: string): boolean => this.members(list).has(this.places.get(name) ?? -1);
    // The longer list is read only if the shorter one has its end.
    return (
      from !== to &&
      blocks.some((block) =>
        block.from.length <= block.to.length
          ? has(block.from, from) && has(block.to, to)
          : has(block.to, to) && has(block.from, from),
      )
    );
  }

  private members(list: string): Set<number> {
    const members = this.lists.get(list) ?? new Set(expand(list).map((name) => this.places.get(name) ?? -1));
    this.lists.set(list, members);
    return members;
  }
}

let latest: Network | undefined;

/** A map never changes, so it is fetched again only when the grid has another. */
export function askNetwork(): Known<Network> {
  const version = ask("traffic").value?.map_version;
  if (version === 0) return { fault: { cause: "the grid has no map yet", remedy: "run `isobar survey`" } };
  const { value, fault } = ask("map", { layout: true }, 3600);
  if (!value) return { fault };
  if (version !== undefined && version > value.version) refresh("map");
  if (latest?.map !== value) latest = new Network(value);
  return { value: latest };
}

export function askUses(): Map<number, LinkUse> {
  return new Map(ask("traffic").value?.links.map((use) => [use.id, use]));
}
