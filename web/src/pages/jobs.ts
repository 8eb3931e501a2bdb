import { ask, Deed } from "../api";
import type { Copy, EndedCopy, Job } from "../documents";
import { h, type Child } from "../dom";
import { badge, card, deedButton, empty, faultNote, heading, hostLink, meter, once, pathLink, table } from "../parts";
import { ago, now, percent, rate, size, time } from "../units";

const mostJobs = 100;
const cancelling = new Deed();

const known = (seconds: number | null): string => (seconds ? time(seconds) : "–");

function against(actual: number, predicted: number | null): Child {
  return [
    time(actual),
    predicted
      ? h("span.note", {}, ` ${actual < predicted ? "−" : "+"}${percent(Math.abs(actual / predicted - 1))}`)
      : "",
  ];
}

function jobTable(jobs: Job[]): Child {
  const ended = (job: Job): number => job.succeeded + job.failed;
  return table<Job>(
    [
      { title: "Job", cell: (job) => job.id },
      { title: "Command", cell: (job) => h("code.clipped", { title: job.command }, job.command) },
      { title: "User", cell: (job) => job.user },
      { title: "State", cell: (job) => badge(job.state) },
      {
        title: "Tasks",
        cell: (job) => [
          meter(ended(job) / job.tasks, [ended(job), job.tasks].join(" of ")),
          job.failed > 0 && h("span.bad", {}, ` ${String(job.failed)} failed`),
        ],
      },
      { title: "Started", isNumber: true, cell: (job) => ago(job.started_at_s) },
      { title: "Predicted", isNumber: true, cell: (job) => known(job.predicted_s) },
      {
        title: "Actual",
        isNumber: true,
        cell: (job) =>
          job.state === "running"
            ? `${time(Math.floor(now() - job.started_at_s))} so far`
            : job.duration_s
              ? against(job.duration_s, job.state === "done" ? job.predicted_s : null)
              : "–",
      },
      { title: "Left", isNumber: true, cell: (job) => job.state === "running" && known(job.time_left_s) },
      {
        title: "",
        cell: (job) =>
          job.state === "running" &&
          deedButton("Cancel", cancelling, "jobs/cancel", { arg: job.id }, `Cancel the job ${job.id}?`),
      },
    ],
    [...jobs].sort((a, b) => b.started_at_s - a.started_at_s).slice(0, mostJobs),
  );
}

function copyTable(copies: Copy[]): Child {
  const done = (copy: Copy): number => Math.max(0, copy.total_bytes - copy.left_bytes);
  return table<Copy>(
    [
      { title: "Path", cell: pathLink },
      {
        title: "Progress",
        cell: (copy) => meter(done(copy) / copy.total_bytes, `${size(done(copy))} of ${size(copy.total_bytes)}`),
      },
      { title: "Rate", isNumber: true, cell: (copy) => rate(copy.rate_bps) },
      { title: "Started", isNumber: true, cell: (copy) => ago(copy.started_at_s) },
      { title: "Left", isNumber: true, cell: (copy) => known(copy.time_left_s) },
    ],
    copies,
  );
}

function endedTable(copies: EndedCopy[]): Child {
  return table<EndedCopy>(
    [
      { title: "Recorded by", cell: (copy) => hostLink(copy.host) },
      { title: "Size", isNumber: true, cell: (copy) => size(copy.size_bytes) },
      { title: "Ended", isNumber: true, cell: (copy) => ago(copy.ended_at_s) },
      { title: "Predicted", isNumber: true, cell: (copy) => known(copy.predicted_s) },
      { title: "Actual", isNumber: true, cell: (copy) => against(copy.actual_s, copy.predicted_s) },
    ],
    copies,
  );
}

export function jobsPage(): Child {
  // Every host is asked for its jobs and its ended copies.
  const everyS = Math.max(1.5, (ask("hosts", {}, 60).value?.hosts.length ?? 0) / 50);
  return h(
    "div.stack",
    {},
    heading("Jobs and copies", "How far each has come, and how its time compares with the prediction"),
    card(
      "Jobs",
      faultNote(cancelling.fault),
      once(ask("jobs", {}, everyS), ({ jobs }) =>
        jobs.length > 0 ? jobTable(jobs) : empty("No jobs. Start one as in `isobar farm gzip ::: *.log`."),
      ),
    ),
    card(
      "Copies under way",
      once(ask("traffic"), ({ copies }) =>
        copies.length > 0 ? copyTable(copies) : empty("None. Start one as in `isobar cp -r data n2:/tmp/`."),
      ),
    ),
    card(
      "Copies that have ended",
      once(ask("traffic?ended", {}, 2 * everyS), ({ copies }) =>
        copies.length > 0 ? endedTable(copies) : empty("None yet."),
      ),
    ),
  );
}
