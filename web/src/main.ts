import { isReport, trouble, useToken } from "./api";
import { h, mount, redraw, type Child, type View } from "./dom";
import { calendarPage } from "./pages/calendar";
import { heatMapPage } from "./pages/heat_map";
import { hostPage } from "./pages/host";
import { hostsPage } from "./pages/hosts";
import { jobsPage } from "./pages/jobs";
import { mapPage } from "./pages/map";
import { pathPage } from "./pages/path";
import { simulationPage } from "./pages/simulation";
import { card, empty, field, form, prose } from "./parts";

interface Page {
  show: (words: string[]) => Child;
  tab: string;
  isTab?: boolean;
}

const pages = new Map<string, Page>([
  ["", { show: isReport ? () => [mapPage(), heatMapPage()] : mapPage, tab: "Map", isTab: true }],
  ["paths", { show: heatMapPage, tab: "Paths", isTab: true }],
  ["path", { show: pathPage, tab: "Paths" }],
]);
if (!isReport) {
  pages.set("hosts", { show: hostsPage, tab: "Hosts", isTab: true });
  pages.set("host", { show: hostPage, tab: "Hosts" });
  pages.set("jobs", { show: jobsPage, tab: "Jobs", isTab: true });
  pages.set("calendar", { show: calendarPage, tab: "Calendar", isTab: true });
  pages.set("simulation", { show: simulationPage, tab: "Simulation", isTab: true });
}

// A report may be opened where it can store nothing.
let theme = isReport ? null : localStorage.getItem("theme");
const isDark = (): boolean => (theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);

function switchTheme(): void {
  theme = isDark() ? "light" : "dark";
  if (!isReport) localStorage.setItem("theme", theme);
}

let hasTried = false;

function tokenForm(): Child {
  const submit = ({ token = [] }: Record<string, string[]>): Promise<void> => {
    hasTried = true;
    useToken(token.join().replace(/.*token=/, ""));
    return Promise.resolve();
  };
  return h(
    "div.gate",
    {},
    card(
      "This portal wants its token",
      h("p", {}, prose("Open the link that `isobar web` printed, or paste it here. Each start has a new one.")),
      hasTried && h("p.fault", { role: "alert" }, "That was not its token."),
      form(
        submit,
        field("Link or token", "token", { type: "password", required: true }),
        h("button.primary", {}, "Enter"),
      ),
    ),
  );
}

function logo(): View {
  return h(
    "svg",
    { width: 26, height: 26, viewBox: "0 0 26 26", "aria-hidden": "true" },
    [
      [13, 11.5],
      [11.5, 7],
      [10, 2.5],
    ].map(([cx, r]) => h("circle", { cx, cy: 13, r })),
  );
}

function frame(): View[] {
  const [name = "", ...words] = location.hash.slice(2).split("/");
  const page = pages.get(name);
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  document.title = [words.join(" → ") || page?.tab, "Isobar"].filter(Boolean).join(" · ");
  return [
    h(
      "header",
      {},
      h("a.brand", { href: "#/" }, logo(), "Isobar"),
      h(
        "nav",
        {},
        [...pages].map(
          ([path, { tab, isTab }]) =>
            isTab && h("a", { href: `#/${path}`, "aria-current": tab === page?.tab && "page" }, tab),
        ),
      ),
      h(
        "span.status",
        { role: "status", class: trouble() && "bad" },
        isReport
          ? "Survey report"
          : trouble() === "unreachable"
            ? "The portal does not answer, so this is old"
            : !trouble() && "Live",
      ),
      h("button", { onclick: switchTheme }, isDark() ? "Light theme" : "Dark theme"),
    ),
    h(
      "main",
      { "data-key": location.hash },
      trouble() === "token" ? tokenForm() : (page?.show(words) ?? empty("There is no such page.")),
    ),
  ];
}

const token = new URLSearchParams(location.search).get("token");
if (token && !isReport) {
  useToken(token);
  history.replaceState(null, "", location.pathname + location.hash);
}
mount(document.getElementById("app") ?? document.body, frame);
if (!isReport) {
  setInterval(() => {
    if (!document.hidden) redraw();
  }, 1000);
}
