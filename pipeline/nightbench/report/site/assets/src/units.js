// What each metric is measured in.

import { formatNumber } from "./format.js";

const SECONDS = { symbol: "s", words: "seconds for an item" };
const TOKENS = { symbol: "tokens", words: "tokens for an item" };
const UNITS = {
  inference_runtime: SECONDS,
  inference_idealized_runtime: SECONDS,
  num_prompt_tokens: TOKENS,
  num_output_tokens: TOKENS,
  inference_flops: { symbol: "FLOP", prefixed: true, words: "operations for an item" },
  inference_cost: { symbol: "per item", words: "money for an item, as the suite prices it" },
  peak_memory_bytes: { symbol: "B", prefixed: true, words: "bytes" },
  training_energy_cost: { symbol: "MWh", words: "megawatt-hours" },
  training_co2_cost: { symbol: "kg", words: "kilograms of CO2" },
  bits_per_byte: { symbol: "bits", words: "bits for a byte of text" },
};
const PREFIXES = ["", "k", "M", "G", "T", "P", "E"];

// The figure with its unit's symbol. A share or a ratio has none.
export function formatAmount(value, metric) {
  const unit = UNITS[metric];
  if (value == null || !unit) {
    return formatNumber(value);
  }
  if (!unit.prefixed) {
    const figure = Math.abs(value) < 1 ? String(Number(value.toPrecision(3))) : formatNumber(value);
    return `${figure} ${unit.symbol}`;
  }
  const power = Math.floor(Math.log10(Math.max(Math.abs(value), 1)) / 3);
  const at = Math.min(power, PREFIXES.length - 1);
  return `${Number((value / 1000 ** at).toPrecision(3))} ${PREFIXES[at]}${unit.symbol}`;
}

export function formatChange(delta, metric) {
  return (delta < 0 ? "−" : "+") + formatAmount(Math.abs(delta), metric);
}

// Empty for a number that has neither a unit nor bounds.
export function unitInWords({ metric, scale }) {
  return UNITS[metric]?.words ?? (scale === "share" ? "0\u00a0to\u00a01" : "");
}

export function metricWithUnit(score) {
  const unit = unitInWords(score);
  return unit ? `${score.metric} (${unit})` : score.metric;
}
