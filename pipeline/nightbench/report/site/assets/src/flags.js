// The audits' flags, as they appear beside a score.

import { element, withoutBackticks } from "./dom.js";
import { distinct, where } from "./rows.js";

export function flagsOn(score, flags) {
  const onScenario = where(flags, { scenario: score.scenario });
  return onScenario.filter((flag) => flag.model === "all" || flag.model === score.model);
}

export function flagBadge(flags) {
  if (flags.length === 0) {
    return null;
  }
  const audits = distinct(flags, "audit").join(", ");
  const details = withoutBackticks(distinct(flags, "detail").join(" "));
  return element("span", { class: "tag warn", title: details }, `⚑ ${audits}`);
}
