// The rows of the site's index, which lists the oldest run first.

import { formatCount } from "./format.js";

// One that counts as a night, if there is any.
export function latestRun(runs) {
  return runs.findLast((run) => run.official && !run.excluded) ?? runs.at(-1);
}

// Those of its suite, as they stood when it was the last.
export function runsUpTo(runs, run) {
  return runs.slice(0, runs.indexOf(run) + 1).filter((each) => each.suite === run.suite);
}

export function runLabel(run) {
  const when = run.step == null ? run.run_date : `step ${run.step.toLocaleString("en")}`;
  return `${when} · ${run.run_id}`;
}

export function runResult(run) {
  if (run.excluded) {
    return { text: "excluded", tone: "" };
  }
  if (run.incidents > 0) {
    return { text: formatCount(run.incidents, "incident"), tone: "bad" };
  }
  if (run.status === "complete") {
    return { text: "no incidents", tone: "good" };
  }
  return { text: run.status, tone: "warn" };
}
