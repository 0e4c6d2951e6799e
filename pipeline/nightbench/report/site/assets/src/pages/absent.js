// What stands in the place of a page whose run lacks what the address asks for.

import { currentAddressWith, pageAddress } from "../address.js";
import { element, link, note, paragraph } from "../dom.js";
import { runsUpTo } from "../runs.js";

export function noScoresPage({ run, runs }) {
  const last = runsUpTo(runs, run).findLast((each) => each.scenarios.length > 0);
  return [
    element("h1", {}, `${run.run_id} has no scores`),
    note("The run failed before anything was scored."),
    paragraph(link(pageAddress("home"), "See why")),
    last && paragraph(link(currentAddressWith({ run: last.run_id }), `See ${last.run_id} instead`)),
  ];
}

// `param` names a model or a scenario. Null if the address names none, or one of the `options`.
export function absentPage(run, params, param, options) {
  const wanted = params[param];
  if (!wanted || options.includes(wanted)) {
    return null;
  }
  const choices = options.map((name) =>
    element("li", {}, link(currentAddressWith({ [param]: name }), name)),
  );
  return [
    element("h1", {}, `${run.run_id} has no ${param.replace("base_", "")} ${wanted}`),
    note("It has these:"),
    element("ul", {}, choices),
  ];
}
