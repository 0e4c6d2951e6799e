// Verdicts, with false findings controlled by Holm's method, as in comparison/verdicts.py.

const ALPHA = 0.05;
const TURNS_ON_MISSING =
  "The verdict depends on how the items without a score would have come out.";

export function withVerdicts(comparisons) {
  // A test in which no item moved cannot reject, so it does not count as one.
  const tests = comparisons
    .filter(({ estimate }) => estimate?.pValue != null && estimate.moved)
    .sort((one, other) => one.estimate.pValue - other.estimate.pValue);
  const adjusted = new Map();
  let highest = 0;
  for (const [at, test] of tests.entries()) {
    highest = Math.max(highest, test.estimate.pValue * (tests.length - at));
    adjusted.set(test, Math.min(highest, 1));
  }
  return comparisons.map((comparison) => {
    const verdict = verdictOf(comparison, comparison.estimate, adjusted.get(comparison) ?? 1);
    const turnsOnMissing = (comparison.extremes ?? []).some((extreme) => {
      const pValue = extreme.pValue * Math.max(tests.length, 1);
      return verdict !== "inconclusive" && verdict !== verdictOf(comparison, extreme, pValue);
    });
    if (turnsOnMissing) {
      const reason = comparison.reason ?? TURNS_ON_MISSING;
      return { ...comparison, verdict: "inconclusive", reason };
    }
    return { ...comparison, verdict };
  });
}

function verdictOf(comparison, estimate, pValue) {
  if (!comparison.isComparable && !comparison.broke) {
    return "not_comparable";
  }
  if (estimate?.ci_low == null) {
    return "inconclusive";
  }
  let verdict = "inconclusive";
  if (-comparison.minEffect <= estimate.ci_low && estimate.ci_high <= comparison.minEffect) {
    verdict = "unchanged";
  } else if (pValue <= ALPHA) {
    const rose = estimate.delta > 0;
    verdict = rose === comparison.higherIsBetter ? "improved" : "regressed";
  }
  return comparison.isDoubtful && verdict !== "regressed" ? "inconclusive" : verdict;
}
