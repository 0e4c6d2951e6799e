// Student's and the binomial distribution, both by the incomplete beta function.

const TINY = 1e-300;
const CLOSE_ENOUGH = 1e-14;
const MOST_TERMS = 10_000;

// The chance of a value at least this far from 0.
export function twoSidedTail(t, freedom) {
  return incompleteBeta(freedom / (freedom + t * t), freedom / 2, 0.5);
}

// How many standard errors a 95% interval reaches on each side.
export function criticalValue(freedom) {
  let low = 0;
  let high = 13;
  while (high - low > 1e-10) {
    const middle = (low + high) / 2;
    if (twoSidedTail(middle, freedom) > 0.05) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

// The chance that a fair coin shows at most this many heads. They are fewer than the tosses.
export function fairCoinTail(heads, tosses) {
  return incompleteBeta(0.5, tosses - heads, heads + 1);
}

function incompleteBeta(x, a, b) {
  if (x <= 0 || x >= 1) {
    return x <= 0 ? 0 : 1;
  }
  // The continued fraction converges quickly only on one side of the mean.
  if (x > (a + 1) / (a + b + 2)) {
    return 1 - incompleteBeta(1 - x, b, a);
  }
  const logBeta = logGamma(a) + logGamma(b) - logGamma(a + b);
  return (
    Math.exp(a * Math.log(x) + b * Math.log1p(-x) - logBeta) / (a * continuedFraction(x, a, b))
  );
}

// DLMF 8.17.22, by Lentz's method.
function continuedFraction(x, a, b) {
  let value = 1;
  let above = 1;
  let below = 0;
  for (let n = 1; n < MOST_TERMS; n += 1) {
    const m = Math.floor(n / 2);
    const numerator = n % 2 === 0 ? m * (b - m) : -(a + m) * (a + b + m);
    const term = (numerator * x) / ((a + n - 1) * (a + n));
    below = 1 / (1 + term * below || TINY);
    above = 1 + term / above || TINY;
    value *= above * below;
    if (Math.abs(above * below - 1) < CLOSE_ENOUGH) {
      break;
    }
  }
  return value;
}

// Stirling's series, which is exact enough from 15 up.
function logGamma(x) {
  if (x < 15) {
    return logGamma(x + 1) - Math.log(x);
  }
  const series = 1 / (12 * x) - 1 / (360 * x ** 3) + 1 / (1260 * x ** 5);
  return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + series;
}
