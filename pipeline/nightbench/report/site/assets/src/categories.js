// The order in which categories are shown.

import { capitalize } from "./format.js";
import { distinct } from "./rows.js";

const BUILT_IN_CATEGORIES = [
  "accuracy",
  "calibration",
  "robustness",
  "fairness",
  "bias",
  "toxicity",
  "efficiency",
];
const UNITS = { efficiency: "seconds for an item", cost: "money for an item" };

export function categoriesIn(rows) {
  const present = distinct(rows, "category");
  const builtIn = BUILT_IN_CATEGORIES.filter((category) => present.includes(category));
  const others = present.filter((category) => !BUILT_IN_CATEGORIES.includes(category));
  return [...builtIn, ...others];
}

// The text and the tone for a row of `coverage`.
export function coverageBadge(row) {
  if (row?.is_left_out) {
    return { text: "off", tone: "" };
  }
  if (row?.status === "not_applicable") {
    return { text: "n/a", tone: "" };
  }
  if (row?.status === "measured") {
    return { text: "measured", tone: "good" };
  }
  return { text: "missing", tone: "warn" };
}

export function categoryWithUnit(category) {
  const unit = UNITS[category];
  return unit ? `${capitalize(category)} (${unit})` : capitalize(category);
}
