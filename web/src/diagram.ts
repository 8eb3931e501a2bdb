// The map as a picture: a card of hosts for each site, the tree of shared links to their left, and
// the links that fit no tree as brackets to their right.
import { isReport } from "./api";
import type { Host, Layout, Link, LinkUse, Way } from "./documents";
import { classes, h, type Child, type View } from "./dom";
import type { Network } from "./network";
import { answers, moveFocus } from "./parts";
import { counted, percent, rate } from "./units";

export interface Scene {
  network?: Network;
  hosts: Map<string, Host>;
  uses: Map<number, LinkUse>;
  width: number;
  /** The class by which a host or a link stands out. */
  hostMark: (name: string) => string | undefined;
  linkMark: (id: number) => string | undefined;
  pick: (names: string[], isSite: boolean) => void;
}

interface Group {
  name: string;
  ways: Way[];
  children: Group[];
  hosts: { name: string; ways: Way[] }[];
  x: number;
  y: number;
}

const pill = { width: 136, height: 22 };
const column = 204;
const lane = pill.width + 34;
const padding = 12;
const titleHeight = 34;
const mostNamedHosts = 160;
const mostZoom = 1.2;

const groupOf = (name: string, ways: Way[] = []): Group => ({ name, ways, children: [], hosts: [], x: 0, y: 0 });
const depthOf = (group: Group): number => Math.max(0, ...group.children.map((child) => 1 + depthOf(child)));
const groupsIn = (group: Group): Group[] => [group, ...group.children.flatMap(groupsIn)];

/** One for each node of the layout. A host's is its site. */
function groupsOf(layout: Layout): Group[] {
  const groups: Group[] = [];
  for (const node of layout.nodes) {
    const parent = groups[node.parent];
    const group = node.host && parent ? parent : groupOf(node.name, node.ways);
    if (node.host) group.hosts.push(node);
    else parent?.children.push(group);
    groups.push(group);
  }
  for (const group of groups)
    if (group.hosts.length === 1 && group.ways.length === 0) group.ways = group.hosts[0]?.ways ?? [];
  return groups;
}

function unmappedSites({ hosts, network }: Scene): Group[] {
  const sites = new Map<string, Group>();
  for (const host of hosts.values()) {
    if (host.state === "left" || network?.has(host.name)) continue;
    const name = network ? "not on the map yet" : host.site || "no site yet";
    const site = sites.get(name) ?? groupOf(name);
    sites.set(name, site);
    site.hosts.push({ name: host.name, ways: [] });
  }
  return [...sites.values()];
}

class Diagram {
  private readonly chip: { width: number; height: number; gap: number; isNamed: boolean };
  private readonly cardX: number;
  private readonly cardWidth: number;
  private readonly perRow: number;
  private readonly groups: Group[];
  private readonly tree?: Group;
  private readonly sites: Group[];
  private readonly brackets: { ends: [Group, Group]; links: [Link, Group][]; lane: number }[] = [];
  private height = 0;

  constructor(private readonly scene: Scene) {
    this.groups = scene.network ? groupsOf(scene.network.map.layout) : [];
    const root = this.groups[0];
    const mapped = root ? groupsIn(root) : [];
    this.sites = [...mapped.filter((group) => group.hosts.length > 0), ...unmappedSites(scene)];
    this.gatherBrackets();
    // A ring or a mesh has no hub.
    const hasWays = mapped.some((group) => group.ways.some((way) => way.link !== undefined));
    if (root && (hasWays || (this.brackets.length === 0 && root.children.length > 1))) this.tree = root;

    const names = this.sites.flatMap((site) => site.hosts.map((host) => host.name));
    const longest = Math.min(16, Math.max(...names.map((name) => name.length)));
    this.chip =
      names.length > mostNamedHosts
        ? { width: 14, height: 14, gap: 3, isNamed: false }
        : { width: Math.max(86, 22 + 7.5 * longest), height: 40, gap: 8, isNamed: true };
    this.cardX = this.tree ? 20 + column * depthOf(this.tree) : 1;
    const pitch = this.chip.width + this.chip.gap;
    const room = Math.max(280, scene.width - this.cardX - this.bracketsWidth() - 2) - 2 * padding + this.chip.gap;
    this.perRow = Math.max(
      1,
      Math.min(Math.floor(room / pitch), Math.max(...this.sites.map((site) => site.hosts.length))),
    );
    this.cardWidth = Math.max(220, this.perRow * pitch - this.chip.gap + 2 * padding);
    for (const site of this.sites) {
      Object.assign(site, { x: this.cardX, y: this.height + 1 + this.heightOf(site) / 2 });
      this.height += this.heightOf(site) + 16;
    }
    if (this.tree) this.place(this.tree, 20);
  }

  view(): View {
    const width = this.cardX + this.cardWidth + this.bracketsWidth() + 2;
    const height = Math.max(0, this.height - 12);
    const zoom = Math.min(mostZoom, Math.max(1, (this.scene.width - 1) / width));
    return h(
      "svg.diagram",
      {
        width: zoom * width,
        height: zoom * height,
        viewBox: [0, 0, width, height].join(" "),
        role: "group",
        "aria-label": "Sites, hosts and shared links",
        onkeydown: moveFocus,
      },
      h("g", {}, this.tree && this.branches(this.tree)),
      h("g", {}, this.bracketViews()),
      h(
        "g",
        {},
        this.sites.map((site, place) => this.card(site, place === 0)),
      ),
    );
  }

  private gatherBrackets(): void {
    const row = (site: Group): number => this.sites.indexOf(site);
    for (const span of this.scene.network?.map.layout.spans ?? []) {
      const [from, to, link] = [this.groups[span.from], this.groups[span.to], this.scene.network?.links.get(span.link)];
      if (!from || !to || !link) continue;
      const ends: [Group, Group] = row(from) <= row(to) ? [from, to] : [to, from];
      const same = this.brackets.find(
        (each) => each.ends[0] === ends[0] && each.ends[1] === ends[1] && each.links.length < 2,
      );
      if (same) same.links.push([link, to]);
      else this.brackets.push({ ends, links: [[link, to]], lane: -1 });
    }
    // The shortest lie innermost, and those that overlap get lanes of their own.
    const rows = ({ ends }: { ends: Group[] }): [number, number] => ends.map(row) as [number, number];
    this.brackets.sort((a, b) => rows(a)[1] - rows(a)[0] - (rows(b)[1] - rows(b)[0]));
    for (const bracket of this.brackets) {
      const [first, last] = rows(bracket);
      const overlaps = (other: typeof bracket): boolean => {
        const [start, end] = rows(other);
        return first === last || start === end ? first <= end && start <= last : first < end && start < last;
      };
      const taken = new Set([-1, ...this.brackets.filter(overlaps).map((other) => other.lane)]);
      while (taken.has(bracket.lane)) bracket.lane++;
    }
  }

  private bracketsWidth(): number {
    return lane * (1 + Math.max(-1, ...this.brackets.map((bracket) => bracket.lane)));
  }

  private heightOf(site: Group): number {
    return (
      titleHeight +
      Math.ceil(site.hosts.length / this.perRow) * (this.chip.height + this.chip.gap) -
      this.chip.gap +
      padding
    );
  }

  private place(group: Group, x: number): void {
    if (group.children.length === 0) return;
    for (const child of group.children) this.place(child, x + column);
    const ys = group.children.map((child) => child.y);
    Object.assign(group, { x, y: (Math.min(...ys) + Math.max(...ys)) / 2 });
  }

  private linkOf(way: Way): Link | undefined {
    return this.scene.network?.links.get(way.link ?? -1);
  }

  private wire(links: (Link | undefined)[], d: string): View {
    const ids = links.flatMap((link) => (link ? [link.id] : []));
    const marks = ids.map(this.scene.linkMark);
    const isBusy = links.some(
      (link) => link && (this.scene.uses.get(link.id)?.used_bps ?? 0) > 0.05 * link.capacity_bps,
    );
    const mark = marks.includes("both") ? "both" : (marks.find(Boolean) ?? "");
    return h("path.wire", { d, class: `${mark} ${classes({ unseen: ids.length === 0, busy: isBusy })}` });
  }

  /** A link's label, which fills up with its use. What is reserved is a line along its foot. */
  private pill(link: Link | undefined, text: string, x: number, y: number): View {
    const use = link && this.scene.uses.get(link.id);
    const part = (bps = 0): number => (link ? pill.width * Math.min(1, bps / link.capacity_bps) : 0);
    const story = link
      ? `${link.name}: ${rate(link.capacity_bps)}` +
        (isReport ? "" : `, ${rate(use?.used_bps ?? 0)} in use, ${rate(use?.reserved_bps ?? 0)} reserved`)
      : "Not observed: no load that the hosts could make filled it";
    return h(
      "g.pill",
      {
        transform: `translate(${String(x)} ${String(y)})`,
        class: link ? this.scene.linkMark(link.id) : "unseen",
        "data-link": link?.name,
      },
      h("title", {}, story),
      h("rect.back", { ...pill, rx: 5 }),
      h("rect.used", { width: part(use?.used_bps), height: pill.height, rx: 5 }),
      h("rect.reserved", { width: part(use?.reserved_bps), y: pill.height - 4, height: 4, rx: 2 }),
      h("text", { x: pill.width / 2, y: 15, "text-anchor": "middle" }, text),
    );
  }

  private wayText(way: Way): string {
    const link = this.linkOf(way);
    const amount = link ? rate(link.capacity_bps) : `≥ ${rate(way.at_least_bps ?? 0)}`;
    return { out: `← out ${amount}`, in: `in ${amount} →`, both: `↔ ${amount}` }[way.direction];
  }

  private branches(group: Group): Child {
    // Between just two groups there is one link, which is listed with only one of them.
    const isPair =
      group === this.tree && group.children.length === 2 && group.children.some((child) => child.ways.length === 0);
    return [
      group.children.map((child) => {
        const ways = [...child.ways].sort((a, b) => b.direction.localeCompare(a.direction));
        const bend = group.x + 44;
        const handle = isPair ? [group.x, (group.y + child.y) / 2] : [group.x + 26, group.y];
        const left = child.x - pill.width - (child.children.length > 0 ? 18 : 12);
        return [
          this.wire(
            (isPair ? group.children.flatMap((each) => each.ways) : ways).map((way) => this.linkOf(way)),
            ["M", group.x, group.y, "C", ...handle, bend - 30, child.y, bend, child.y, "H", child.x].join(" "),
          ),
          ways.map((way, place) =>
            this.pill(
              this.linkOf(way),
              this.wayText(way),
              left,
              child.y + (pill.height + 8) * (place - ways.length / 2) + 4,
            ),
          ),
          this.branches(child),
        ];
      }),
      group.children.length > 0 &&
        !isPair &&
        h("circle.junction", { cx: group.x, cy: group.y, r: 9 }, h("title", {}, group.name)),
    ];
  }

  private bracketViews(): Child {
    const edge = this.cardX + this.cardWidth;
    const drawn = this.brackets.map(({ ends: [upper, lower], links, lane: place }) => {
      const x = edge + lane * place + 24;
      const shift = Math.max(2, Math.min(...[upper, lower].map((site) => this.heightOf(site))) / 2 - 14 - 11 * place);
      const [top, bottom] = upper === lower ? [upper.y - 30, upper.y + 30] : [upper.y + shift, lower.y - shift];
      const arrow = (to: Group): string => (upper === lower ? "inside" : to === lower ? "↓" : "↑");
      return [
        this.wire(
          links.map(([link]) => link),
          ["M", edge, top, "H", x - 10, "q 10 0 10 10 V", bottom - 10, "q 0 10 -10 10 H", edge].join(" "),
        ),
        links
          .sort((a, b) => b[1].y - a[1].y)
          .map(([link, to], row) =>
            this.pill(
              link,
              `${arrow(to)} ${rate(link.capacity_bps)}`,
              x + 8,
              (top + bottom) / 2 + (pill.height + 2) * (row - links.length / 2) + 1,
            ),
          ),
      ];
    });
    return [drawn.map(([wire]) => wire), drawn.map(([, pills]) => pills)];
  }

  private button(names: string[], isSite: boolean, label: string, isFirst = false): View["attributes"] {
    const pick = (): void => {
      this.scene.pick(names, isSite);
    };
    const onkeydown = (event: KeyboardEvent): void => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      pick();
    };
    return {
      role: "button",
      tabindex: isFirst ? 0 : -1,
      "data-stop": true,
      "aria-label": label,
      onclick: pick,
      onkeydown,
    };
  }

  private card(site: Group, isFirst: boolean): View {
    const { width, height, gap } = this.chip;
    const top = site.y - this.heightOf(site) / 2;
    return h(
      "g.site",
      { transform: `translate(${String(site.x)} ${String(top)})` },
      h("rect.back", { width: this.cardWidth, height: this.heightOf(site), rx: 10 }),
      h(
        "g.title",
        this.button(
          site.hosts.map((host) => host.name),
          true,
          `site ${site.name}`,
          isFirst,
        ),
        h("rect", { x: 4, y: 4, width: this.cardWidth - 8, height: 26, rx: 6 }),
        h(
          "text",
          { x: padding, y: 22 },
          h("tspan.name", {}, shortened(site.name, (this.cardWidth - 90) / 8)),
          h("tspan.note", { dx: 8 }, counted(site.hosts.length, "host")),
        ),
      ),
      site.hosts.map(({ name, ways }, place) =>
        this.host(
          name,
          ways,
          padding + (place % this.perRow) * (width + gap),
          titleHeight + Math.floor(place / this.perRow) * (height + gap),
        ),
      ),
    );
  }

  private host(name: string, ways: Way[], x: number, y: number): View {
    const { width, height, isNamed } = this.chip;
    const host = this.scene.hosts.get(name);
    const links = ways.flatMap((way) => this.linkOf(way) ?? []);
    const narrowest = Math.min(...links.map((link) => link.capacity_bps));
    const isOutlier = this.scene.network?.map.outliers.some((line) => line.startsWith(`${name} `));
    const busy = host && answers(host) ? 1 - Math.min(1, host.cpu_available) : 0;
    const story = [
      name,
      host?.state,
      host && answers(host) && `${percent(host.cpu_available)} of a core available`,
      ...links.map((link) => `${link.name} ${rate(link.capacity_bps)}`),
    ]
      .filter(Boolean)
      .join(", ");
    const mark = this.scene.hostMark(name);
    return h(
      "g.host",
      {
        ...this.button([name], false, story),
        transform: `translate(${String(x)} ${String(y)})`,
        "data-host": name,
        "data-state": host?.state,
        "aria-pressed": String(mark !== undefined),
        class: `${mark ?? ""} ${classes({ outlier: isOutlier, small: !isNamed })}`,
      },
      h("title", {}, story),
      h("rect.back", { width, height, rx: isNamed ? 6 : 3 }),
      h("rect.load", { x: 3, y: height - 5, width: Math.round((width - 6) * busy), height: 3, rx: 1.5 }),
      isNamed && [
        h("text.name", { x: width / 2, y: 16, "text-anchor": "middle" }, shortened(name, 16)),
        h(
          "text.note",
          { x: width / 2, y: 30, "text-anchor": "middle" },
          host && host.state !== "alive"
            ? host.state
            : links.length > 0
              ? rate(narrowest)
              : host && counted(host.cpus, "CPU"),
        ),
      ],
    );
  }
}

function shortened(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most / 2 - 1)}…${text.slice(-most / 2)}` : text;
}

export const diagram = (scene: Scene): View => new Diagram(scene).view();
