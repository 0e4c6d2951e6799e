// What each cluster of items adds to the difference of two means, as stats/panel.py computes it.
//
// A difference has `clusters`, a map to `{ term, pull }`: the terms add up to the difference, and
// the pulls are the same, centred. It also counts its `items`, and those that `rose` and `fell`.

const NO_CHANGE = 1e-12;

export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

// A pair is `{ cluster, part, before, after }`, and each of the last two is `{ value, weight }`.
// A score is the plain mean of its parts' weighted means.
export function differenceOf(pairs) {
  const parts = [...Map.groupBy(pairs, (pair) => pair.part).values()];
  const clusters = new Map();
  let baseMean = 0;
  for (const part of parts) {
    baseMean += addSide(clusters, part, "before", -1 / parts.length) / parts.length;
    addSide(clusters, part, "after", 1 / parts.length);
  }
  const changes = pairs.map(({ before, after }) => after.value - before.value);
  return {
    clusters,
    baseMean,
    items: pairs.length,
    rose: changes.filter((change) => change > NO_CHANGE).length,
    fell: changes.filter((change) => change < -NO_CHANGE).length,
  };
}

export function deltaOf(difference) {
  return sum([...difference.clusters.values()].map((each) => each.term));
}

// Their mean, weighted by items, after each is multiplied by its `factor`.
export function pooledDifference(members) {
  const items = sum(members.map(({ difference }) => difference.items));
  const pooled = { clusters: new Map(), items, rose: 0, fell: 0 };
  for (const { difference, factor } of members) {
    const share = (factor * difference.items) / items;
    for (const [cluster, { term, pull }] of difference.clusters) {
      add(pooled.clusters, cluster, share * term, share * pull);
    }
    pooled.rose += factor > 0 ? difference.rose : difference.fell;
    pooled.fell += factor > 0 ? difference.fell : difference.rose;
  }
  return pooled;
}

// Returns the part's mean on that side.
function addSide(clusters, part, side, factor) {
  const weight = sum(part.map((pair) => pair[side].weight));
  const mean = sum(part.map((pair) => pair[side].weight * pair[side].value)) / weight;
  const size = new Set(part.map((pair) => pair.cluster)).size;
  const widening = Math.sqrt(size / Math.max(size - 1, 1));
  // A part with one cluster has no mean to centre on, so all of its value is error.
  const centre = size > 1 ? mean : 0;
  for (const pair of part) {
    const { value } = pair[side];
    const share = (factor * pair[side].weight) / weight;
    add(clusters, pair.cluster, share * value, share * (value - centre) * widening);
  }
  return mean;
}

function add(clusters, cluster, term, pull) {
  const held = clusters.get(cluster) ?? { term: 0, pull: 0 };
  clusters.set(cluster, { term: held.term + term, pull: held.pull + pull });
}
