// With SCREENSHOTS set to a folder, each page that is checked is also saved there.
import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

export const which = (program) => execFileSync("sh", ["-c", `command -v ${program}`], { encoding: "utf8" }).trim();

export async function isobar(...words) {
  const running = promisify(execFile)("isobar", ["--json", ...words], { maxBuffer: 1 << 26 });
  running.child.stdin.end();
  return JSON.parse((await running).stdout);
}

export async function startPortal(program = "isobar") {
  const server = spawn(program, ["--json", "web", "--listen", "127.0.0.1:0"], { stdio: ["ignore", "pipe", "inherit"] });
  const [line] = await once(createInterface(server.stdout), "line");
  return { ...JSON.parse(line), stop: () => server.kill() };
}

export function startBrowser() {
  return chromium.launch({ executablePath: which("chromium"), args: ["--disable-gpu", "--disable-quic"] });
}

/** `page.faults` gathers what must never happen: an exception, or a request to anywhere else. */
export async function open(browser, address) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
  const home = address.startsWith("file:") ? address : new URL(address).origin;
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(error.stack));
  page.on("console", (line) => line.text().includes("Content Security") && page.faults.push(line.text()));
  page.on("request", (request) => request.url().startsWith(home) || page.faults.push(request.url()));
  page.on("dialog", (dialog) => dialog.accept());
  await page.goto(address);
  return page;
}

export const go = (page, place) => page.evaluate((hash) => (location.hash = hash), `#/${place}`);
export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const sees = (within, text) => within.getByText(text).first().waitFor();

export async function check(page, name) {
  assert.deepEqual(page.faults, []);
  if (!process.env.SCREENSHOTS) return;
  await page.waitForFunction(() => !document.querySelector("[aria-busy=true]"));
  await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage: true });
}

export const megabits = (bps) => String(Number((bps / 1e6).toPrecision(3)));
