// The best of a training run's checkpoints, and those that cannot be told from it.

import { pageAddress } from "./address.js";
import { element, link, note, table } from "./dom.js";
import { formatNumber } from "./format.js";
import { distinct, findWhere, groupBy, where } from "./rows.js";

export function checkpointSection(checkpoints) {
  if (distinct(checkpoints, "step").length < 2) {
    return null;
  }
  const rows = groupBy(checkpoints, ["scenario"]).map((steps) => {
    const best = findWhere(steps, { standing: "best" });
    const tied = where(steps, { standing: "tied" }).map((each) => [stepLink(each, best), " "]);
    return [
      best.scenario === "all" ? "All scenarios" : best.scenario,
      link(pageAddress("home", { run: best.run_id }), `step ${best.step}`),
      formatNumber(best.value),
      tied.length > 0 ? tied : "none",
    ];
  });
  const headings = ["Scenario", "Best", "Main score", "Steps that cannot be told from it"];
  return [
    element("h2", {}, "Best checkpoint"),
    note("Among those up to this run's."),
    table("Best checkpoint", headings, rows),
  ];
}

function stepLink(step, best) {
  const sides = { run: step.run_id, model: step.model, base: best.run_id, base_model: best.model };
  return link(pageAddress("compare", sides), step.step);
}
