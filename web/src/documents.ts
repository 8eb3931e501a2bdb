// What the commands print with --json, as far as the pages read it. docs/commands.md has it all.

export interface Fault {
  cause: string;
  remedy: string;
}

export interface Host {
  name: string;
  state: "alive" | "suspect" | "dead" | "left";
  site: string;
  cluster: string;
  owner: string;
  addresses: string[];
  gateways: string[];
  properties: Record<string, string>;
  age_s: number;
  slots: number;
  running: number;
  cpus: number;
  cpu_available: number;
  memory_free_bytes: number;
  memory_total_bytes: number;
  disk_free_bytes: number;
  disk_total_bytes: number;
}

export interface Block {
  from: string;
  to: string;
}

export interface Link {
  id: number;
  name: string;
  detail: string;
  kind: "shared" | "host" | "cpu";
  capacity_bps: number;
  spread: number;
  confidence: number;
  measured_at_s: number;
  paths: Block[];
}

export interface Way {
  direction: "out" | "in" | "both";
  link?: number;
  at_least_bps?: number;
}

export interface Layout {
  nodes: { name: string; host: boolean; parent: number; ways: Way[] }[];
  spans: { from: number; to: number; link: number }[];
}

export interface MapDocument {
  version: number;
  surveyed_at_s: number;
  sites: { name: string; hosts: string[] }[];
  links: Link[];
  hosts: { name: string; site: string; anchor: number; to_anchor_s: number }[];
  anchor_rtt_s: number[][];
  measured: Record<string, string>;
  relayed: Block[];
  outliers: string[];
  remarks: string[];
  layout: Layout;
}

export interface LinkUse {
  id: number;
  used_bps: number;
  copying_bps: number;
  reserved_bps: number;
}

export interface Copy {
  from: string;
  to: string;
  left_bytes: number;
  total_bytes: number;
  started_at_s: number;
  rate_bps: number;
  time_left_s: number | null;
}

export interface EndedCopy {
  host: string;
  ended_at_s: number;
  size_bytes: number;
  actual_s: number;
  predicted_s: number | null;
}

export interface Prediction {
  predicted: number;
  low: number;
  high: number;
}

export interface Finding {
  time_s: number;
  from: string;
  to: string;
  limit: string;
  summary: string;
  healthy: boolean;
  evidence: string[];
  remedies: { advice: string; host: string | null; commands: string[] }[];
}

export interface Job {
  id: string;
  user: string;
  command: string;
  state: string;
  tasks: number;
  succeeded: number;
  failed: number;
  started_at_s: number;
  duration_s: number | null;
  time_left_s: number | null;
  predicted_s: number | null;
}

/** Where its rate varies, a reservation is several of these with one id. */
export interface Reservation {
  id: string;
  user: string;
  from: string;
  to: string;
  start_s: number;
  end_s: number;
  rate_bps: number;
}

export interface Cluster {
  name: string;
  hosts: string[];
  users: string[];
  from_s: number;
  until_s: number;
}

export interface Simulation {
  gir: number;
  giv: number;
  sent_bytes: number;
  busiest_bytes: number;
  curve: { time_s: number; gir: number; lir_min: number; lir_max: number }[];
}

/** By the path under /api/ that gives each. */
export interface Documents {
  hosts: { hosts: Host[] };
  users: { users: { name: string; revoked: boolean }[] };
  map: MapDocument;
  traffic: { map_version: number; links: LinkUse[]; copies: Copy[] };
  "traffic?ended": { copies: EndedCopy[] };
  cost: { flows: { duration_s: number }[]; duration_s: number; low_s: number; high_s: number };
  history: Prediction & { series: string[]; points: { time_s: number; value: number }[] };
  forecast: { series: { points: (Prediction & { time_s: number })[] }[] };
  "doctor/last": { findings: Finding[] };
  jobs: { jobs: Job[] };
  "reserve/list": { reservations: Reservation[] };
  "vcluster/list": { clusters: Cluster[] };
}
