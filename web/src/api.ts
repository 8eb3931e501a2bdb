// A page asks for what it shows each time that it is drawn, and gets what is known so far. What is
// missing or stale is fetched, and the page is drawn again.
import type { Documents, Fault } from "./documents";
import { redraw } from "./dom";

export interface Known<T> {
  value?: T;
  fault?: Fault;
}

export type Parameters = Record<string, string | string[] | true>;

interface Entry extends Known<unknown> {
  staleAt: number;
  askedAt: number;
}

const entries = new Map<string, Entry>();
const forgetAfterMs = 120_000;
let refusal: "token" | "unreachable" | undefined;

for (const element of document.querySelectorAll<HTMLScriptElement>("script[data-path]"))
  entries.set(element.dataset.path ?? "", { value: JSON.parse(element.text), staleAt: Infinity, askedAt: Infinity });

/** A report has its documents built in, and no server. */
export const isReport = entries.size > 0;

/** What keeps the portal from answering at all. */
export const trouble = (): typeof refusal => refusal;

export function useToken(token: string): void {
  localStorage.setItem("token", token);
  refusal = undefined;
  entries.clear();
}

async function request<T>(path: string, body?: Parameters): Promise<Known<T>> {
  try {
    const response = await fetch(`api/${path}`, {
      headers: { Authorization: `Bearer ${localStorage.getItem("token") ?? ""}`, "Content-Type": "application/json" },
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
    refusal = response.status === 401 ? "token" : undefined;
    const answer = (await response.json()) as T & { error?: Fault };
    return answer.error ? { fault: answer.error } : { value: answer };
  } catch {
    refusal = "unreachable";
    return { fault: { cause: "the portal does not answer", remedy: "start it again with `isobar web`" } };
  }
}

function pathOf(command: string, parameters: Parameters): string {
  const query = Object.entries(parameters).flatMap(([name, values]) =>
    values === true ? [name] : [values].flat().map((value) => `${name}=${encodeURIComponent(value)}`),
  );
  return query.length > 0 ? `${command}?${query.join("&")}` : command;
}

export function ask<K extends keyof Documents>(
  command: K,
  parameters: Parameters = {},
  everyS = 1.5,
): Known<Documents[K]> {
  const path = pathOf(command, parameters);
  const entry = entries.get(path) ?? { staleAt: 0, askedAt: 0 };
  if (isReport) return entry as Known<Documents[K]>;
  entries.set(path, entry);
  const start = (entry.askedAt = Date.now());
  if (entry.staleAt <= start) {
    entry.staleAt = Infinity;
    void request(path).then(({ value, fault }) => {
      if (refusal !== "unreachable") Object.assign(entry, { value, fault });
      // A large grid is asked less often, so that the page never takes most of a processor.
      entry.staleAt = Date.now() + Math.max(1000 * (fault ? Math.min(everyS, 5) : everyS), 4 * (Date.now() - start));
      for (const [key, other] of entries) if (other.askedAt < start - forgetAfterMs) entries.delete(key);
      redraw();
    });
  }
  return entry as Known<Documents[K]>;
}

export function refresh(prefix = ""): void {
  for (const [path, entry] of entries) if (path.startsWith(prefix) && entry.staleAt < Infinity) entry.staleAt = 0;
}

/** Something that the user has set off, and how it went. */
export class Deed<T = unknown> implements Known<T> {
  isRunning = false;
  value?: T;
  fault?: Fault;

  async run(command: string, parameters: Parameters): Promise<boolean> {
    Object.assign(this, { isRunning: true, value: undefined, fault: undefined });
    redraw();
    Object.assign(this, await request<T>(command, parameters), { isRunning: false });
    refresh();
    redraw();
    return !this.fault;
  }
}
