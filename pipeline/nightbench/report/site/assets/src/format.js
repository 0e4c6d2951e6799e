// Numbers and names as text.

export function formatNumber(value) {
  if (value == null) {
    return "–";
  }
  const size = Math.abs(value);
  if (size >= 1e6) {
    return value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
  }
  if (size >= 100) {
    return value.toLocaleString("en", { maximumFractionDigits: size < 1000 ? 1 : 0 });
  }
  if (size > 0 && size < 0.001) {
    return value.toPrecision(2);
  }
  return value.toFixed(3);
}

export function formatSigned(value) {
  const sign = value < 0 ? "−" : "+";
  return sign + formatNumber(Math.abs(value));
}

export function formatPercent(share) {
  return `${Math.round(100 * share)}%`;
}

// Empty if the row has no interval.
export function formatInterval(row, formatEnd = formatNumber) {
  if (row.ci_low == null) {
    return "";
  }
  return `${formatEnd(row.ci_low)} to ${formatEnd(row.ci_high)}`;
}

export function formatRankRange(low, high) {
  return low === high ? `${low}` : `${low} to ${high}`;
}

// "1 item", or "1,000 items".
export function formatCount(count, noun) {
  const ending = count === 1 ? "" : "s";
  return `${count.toLocaleString("en")} ${noun}${ending}`;
}

export function capitalize(text) {
  return text[0].toUpperCase() + text.slice(1);
}

// "not_measured" becomes "not measured".
export function asWords(name) {
  return name.replaceAll("_", " ");
}

export function directionArrow(row) {
  return row.higher_is_better ? "↑" : "↓";
}
