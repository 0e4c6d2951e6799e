// An item's predictions, from the file that its `text` names.

import { loadData } from "../loading.js";
import { lookupBy } from "../rows.js";

const lookupsByFile = new Map();

export async function loadPredictions(item) {
  if (!item?.text) {
    return [];
  }
  const { predictions } = await loadData(`text/${item.text}`);
  if (!lookupsByFile.has(item.text)) {
    lookupsByFile.set(item.text, lookupBy(predictions, ["subset", "instance_id"]));
  }
  return lookupsByFile.get(item.text)(item);
}
