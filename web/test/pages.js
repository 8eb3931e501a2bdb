// Runs on w1 of lab.toml. Each test starts where the one before has left the grid.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { largeGrid } from "./large_grid.js";
import { check, go, isobar, megabits, open, region, sees, startBrowser, startPortal } from "./support.js";

const awkward = `=1+1</script><img src=x onerror="throw 1"> 'b' &amp;\nnext`;
const folder = mkdtempSync(`${process.env.HOME}/pages-`);
const portal = await startPortal();
const browser = await startBrowser();
const page = await open(browser, portal.url);
const button = (name) => page.getByRole("button", { name, exact: true });
const host = (name) => page.locator(`[data-host="${name}"]`);
const cell = (within, from, to) => within.locator(`.heat a[href="#/path/${from}/${to}"]`);
let survey;
const goodput = (from, to) => survey.paths.find((path) => path.from === from && path.to === to).bandwidth_bps;

await test("it asks for its token, and then keeps it out of the address", async () => {
  await sees(page, "wants its token");
  await check(page, "empty-token");
  await page.goto(portal.link);
  await sees(page, "5 hosts");
  assert.equal(page.url(), portal.url);
});

await test("an empty grid says what to do", async () => {
  const hints = {
    "": "No map yet",
    paths: "Nothing is measured",
    "path/w1/e1": "Each probe of this path",
    jobs: "No jobs",
    calendar: "Nothing is reserved",
    simulation: "Choose a network",
  };
  for (const [place, hint] of Object.entries(hints)) {
    await go(page, place);
    await sees(page, hint);
    await check(page, `empty-${place.split("/")[0] || "map"}`);
  }
});

await test("the map and the heat map follow a survey, unasked", async () => {
  await go(page, "");
  survey = await isobar("survey", "--report", `${folder}/report.html`);
  await sees(page.locator(".diagram"), `in ${megabits(goodput("w1", "e1"))} Mbit/s`);
  await check(page, "map");
  await go(page, "paths");
  for (const { from, to, bandwidth_bps } of survey.paths)
    assert.equal(await cell(page, from, to).textContent(), megabits(bandwidth_bps));
  assert.ok(Math.abs((await cell(page, "w2", "e2").textContent()) / 19.1 - 1) < 0.3);
  await check(page, "paths");
});

await test("two paths show what they share", async () => {
  await go(page, "");
  await button("Compare paths").click();
  for (const name of ["w1", "e1", "w2", "e2"]) await host(name).click();
  await sees(page.locator(".verdict li"), `${megabits(goodput("w1", "e1"))} Mbit/s`);
  await sees(page, "beside the other");
  assert.equal(await page.locator(".pill.both").count(), 1);
  await check(page, "compare");
  await page.getByLabel("To", { exact: true }).last().fill("w3");
  await sees(page, "They share no link");
});

await test("a virtual cluster made by keyboard appears on the command line", async () => {
  await button("Virtual cluster").press("Enter");
  // Keys come faster than the page is drawn anew, so each step waits for the last to show.
  await page.getByLabel("Name", { exact: true }).waitFor();
  await host("e1").or(host("e2")).first().press("Space");
  await sees(page, /1 host: e[12]/);
  for (const key of ["ArrowRight", "Enter"]) await page.keyboard.press(key);
  await sees(page, /2 hosts: e[12], e[12]/);
  await page.getByLabel("Name", { exact: true }).fill("team");
  await check(page, "cluster");
  await page.keyboard.press("Enter");
  await sees(page, "Made.");
  const [{ name, hosts, users }] = (await isobar("vcluster", "list")).clusters;
  assert.deepEqual([name, hosts.sort(), users], ["team", ["e1", "e2"], ["admin"]]);
  await button("Browse").click();
});

await test("a host's page has its readings, its history and its properties as text", async () => {
  await isobar("set", "e1", `note=${awkward}`);
  await host("e1").click();
  await sees(page, "onerror");
  assert.equal(await page.locator(".verbatim").textContent(), awkward);
  const [{ memory_total_bytes }] = (await isobar("hosts", "e1")).hosts;
  await sees(page.locator(".facts"), `of ${Number((memory_total_bytes / 1e9).toPrecision(3))} GB`);
  await page.waitForFunction(() => document.querySelector(".chart .band")?.points.length > 8);
  await check(page, "host");
  await go(page, "hosts");
  await sees(page, "5 alive");
  await check(page, "hosts");
  await page.getByLabel("Filter").fill("onerror");
  await page.locator("tbody tr").nth(1).waitFor({ state: "detached" });
  assert.equal(await page.locator("img").count(), 0);
});

await test("a path's page probes it, and shows the history and the doctor's finding", async () => {
  await go(page, "path/w1/e1");
  await button("Probe now").click();
  await region(page, "Goodput in probes").waitFor();
  await button("Diagnose").click();
  await page.locator(".finding").waitFor();
  const [finding] = (await isobar("doctor", "--last")).findings;
  await sees(page.locator(".finding"), finding.summary);
  const { points } = await isobar("history", "w1", "to/e1/bandwidth_bps");
  await sees(region(page, "Goodput in probes"), `Latest ${megabits(points.at(-1).value)} Mbit/s`);
  await check(page, "path");
});

await test("a copy shows on its links and, with a job, among the jobs", async () => {
  writeFileSync(`${folder}/data`, randomBytes(10e6));
  await go(page, "");
  const copy = isobar("cp", `${folder}/data`, "e1:data");
  await sees(region(page, "Shared links").locator(".meter"), "Mbit/s");
  await check(page, "map-in-use");
  await go(page, "jobs");
  await sees(region(page, "Copies under way"), "of 10 MB");
  await isobar("farm", "-q", "test", "-n", awkward, "-a", ":::", "1", "2", "3");
  await sees(region(page, "Jobs"), "3 of 3");
  await sees(region(page, "Jobs"), "<img src=x");
  await check(page, "jobs");
  await copy;
  const [ended] = (await isobar("traffic", "--ended")).copies;
  assert.ok(ended.actual_s > 3 && ended.size_bytes === 10e6);
  await sees(region(page, "Copies that have ended"), `${Number(ended.predicted_s.toPrecision(3))} s`);
  await check(page, "jobs-ended");
});

await test("the calendar makes, shows and cancels a reservation", async () => {
  await go(page, "calendar");
  for (const [label, text] of Object.entries({ From: "w2", To: "e2", Rate: "5Mbit" }))
    await page.getByLabel(label, { exact: true }).fill(text);
  await button("Reserve").click();
  await sees(region(page, "Bandwidth"), "5 Mbit/s");
  await sees(region(page, "Virtual clusters"), "@team");
  assert.equal((await isobar("reserve", "--list")).reservations[0].rate_bps, 5e6);
  await check(page, "calendar");
  await go(page, "");
  await sees(region(page, "Shared links"), /^5 Mbit\/s$/);
  await go(page, "calendar");
  await button("Cancel").click();
  await sees(page, "Nothing is reserved");
});

await test("a simulation gives the command line's figures", async () => {
  await go(page, "simulation");
  await page.getByLabel("Hosts", { exact: true }).fill("30");
  await page.getByLabel("Duration").fill("200s");
  await button("Run").click();
  const { gir } = await isobar("sim", "gossip", "--hosts", "30", "--duration", "200s", "--policy", "random");
  await sees(page.getByRole("row", { name: "random" }), gir.toFixed(3));
  assert.equal(await page.locator(".chart .line").count(), 4);
  await button("Dark theme").click();
  await check(page, "simulation");
  await page.getByLabel("Network").selectOption("grid");
  await button("Run").click();
  await page
    .getByRole("row", { name: "random" })
    .filter({ hasNotText: gir.toFixed(3) })
    .waitFor();
});

await test("the theme is kept, a death shows, and so does the portal's own", async () => {
  await go(page, "");
  await page.reload();
  await button("Light theme").waitFor();
  process.kill(Number(readFileSync("/run/isobar-lab/hosts/w3/agent.pid", "utf8")), "SIGKILL");
  await sees(host("w3").locator("text"), "dead");
  await check(page, "map-dark");
  portal.stop();
  await sees(page, "does not answer");
});

await test("the report needs nothing else", async () => {
  const report = await open(browser, `file://${folder}/report.html`);
  await sees(report, "5 hosts in 2 sites");
  await check(report, "report");
  await go(report, "paths");
  assert.equal(await cell(report, "e1", "w1").textContent(), megabits(goodput("e1", "w1")));
  await cell(report, "e1", "w1").click();
  await sees(report, "Links on the way");
  await check(report, "report-path");
});

await test("1,000 hosts", async (context) => {
  const large = await startPortal(largeGrid(folder, await isobar("hosts", "w1"), awkward));
  context.after(large.stop);
  const timed = async (name, act) => {
    const start = performance.now();
    await act();
    context.diagnostic(`${name}: ${Math.round(performance.now() - start)} ms`);
    await check(view, `large-${name}`);
  };
  const view = await open(browser, `${large.link}#/simulation`);
  await timed("map", async () => {
    await go(view, "");
    await view.locator(".host").nth(999).waitFor();
  });
  await sees(region(view, "Shared links"), "<img src=x");
  await view.getByText("Virtual cluster", { exact: true }).click();
  await timed("pick", async () => {
    await view.locator('[aria-label="site s2"]').click();
    await sees(view.locator("aside"), "50 hosts: ");
  });
  await timed("paths", async () => {
    await go(view, "paths");
    await view.locator("canvas").press("Shift+ArrowRight");
    await sees(view.locator(".readout"), "n0000 → n0011: 940 Mbit/s");
  });
  await timed("hosts", async () => {
    await go(view, "hosts");
    await sees(view, "1,000 alive");
  });
  const metrics = await (
    await fetch(`${large.url}metrics`, { headers: { Authorization: `Bearer ${large.token}` } })
  ).text();
  const series = metrics.split("\n").filter((line) => line.startsWith("isobar_")).length;
  context.diagnostic(`${series} series`);
  assert.ok(series > 20_000 && series < 25_000);
});

await browser.close();
