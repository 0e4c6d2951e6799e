// Draws the page that the address names. `make site` bundles this, with its imports, as site.js.

import { amendAddress, currentParams } from "./address.js";
import { drawCharts } from "./charts.js";
import { element, hintAtScrolling, note, setChildren } from "./dom.js";
import { header } from "./header.js";
import { followTheme, restoreAddress } from "./host.js";
import { loadData, loadRunData, receive } from "./loading.js";
import { noScoresPage } from "./pages/absent.js";
import { auditsPage } from "./pages/audits.js";
import { checksPage } from "./pages/checks.js";
import { comparePage } from "./pages/compare.js";
import { homePage } from "./pages/home.js";
import { itemsPage } from "./pages/items.js";
import { leaderboardPage } from "./pages/leaderboard.js";
import { matrixPage } from "./pages/matrix.js";
import { scenarioPage } from "./pages/scenario.js";
import { threatsPage } from "./pages/threats.js";
import { tradeoffsPage } from "./pages/tradeoffs.js";
import { trendsPage } from "./pages/trends.js";
import { findWhere } from "./rows.js";
import { latestRun } from "./runs.js";

// `render` returns a page's content. It is given the `run` on show, all `runs`, the run's
// `summary` tables and the address's `params`.
const HOME = { name: "home", title: "Last night", render: homePage, worksWithoutScores: true };
const PAGES = [
  HOME,
  { name: "matrix", title: "Scores", render: matrixPage },
  { name: "scenario", title: "Scenarios", render: scenarioPage },
  { name: "compare", title: "Compare", render: comparePage },
  { name: "leaderboard", title: "Leaderboard", render: leaderboardPage },
  { name: "trends", title: "Trends", render: trendsPage, worksWithoutScores: true },
  { name: "tradeoffs", title: "Trade-offs", render: tradeoffsPage },
  { name: "audits", title: "Audits", render: auditsPage },
  { name: "threats", title: "Threats", render: threatsPage },
  { name: "checks", title: "Checks", render: checksPage, worksWithoutScores: true },
  { name: "items", title: "Items", render: itemsPage, hiddenFromMenu: true },
];
const MENU = PAGES.filter((page) => !page.hiddenFromMenu);

// A page that is slow to load must not replace one that was asked for after it.
let latestDrawNumber = 0;

async function draw(event) {
  latestDrawNumber += 1;
  const drawNumber = latestDrawNumber;
  const params = currentParams();
  const main = document.querySelector("main");
  main.setAttribute("aria-busy", true);
  try {
    const { runs, renames } = await loadData("index");
    const run = findWhere(runs, { run_id: params.run }) ?? latestRun(runs);
    const page = findWhere(PAGES, { name: params.page }) ?? HOME;
    if (drawNumber === latestDrawNumber) {
      // So that a copied address, and every link on the page, leads to this run on any later day.
      amendAddress({ run: run.run_id });
    }
    const render = run.scenarios.length > 0 || page.worksWithoutScores ? page.render : noScoresPage;
    const summary = await loadRunData(run.run_id, "summary");
    const content = await render({ run, runs, renames, summary, params });
    if (drawNumber !== latestDrawNumber) {
      return;
    }
    const focusedId = document.activeElement.id;
    document.title = `${page.title} · ${run.run_id} · nightbench`;
    setChildren(document.querySelector("header"), header(MENU, page, runs, run));
    setChildren(main, unknownRunNote(params.run, run), content);
    // A control keeps the focus; after a link, reading starts from the top.
    if (focusedId) {
      document.getElementById(focusedId)?.focus();
    } else if (event?.type === "hashchange") {
      const detail = changesOnlyDetail(event) && document.getElementById("detail");
      main.focus({ preventScroll: true });
      scrollTo(0, detail ? detail.offsetTop : 0);
    }
    hintAtScrolling(main);
    await drawCharts();
  } catch (error) {
    setChildren(
      main,
      element("h1", {}, "This page could not be shown"),
      note(`${error.message} \`nightbench report\` writes any file that is missing.`),
    );
    throw error;
  } finally {
    if (drawNumber === latestDrawNumber) {
      main.removeAttribute("aria-busy");
    }
  }
}

// As a link to another scenario or to the next items does, on a page with a part for those.
function changesOnlyDetail({ oldURL, newURL }) {
  const [before, after] = [oldURL, newURL].map((url) => new URLSearchParams(url.split("#")[1]));
  return ["page", "run", "model", "base"].every((name) => before.get(name) === after.get(name));
}

function unknownRunNote(requestedRunId, run) {
  if (!requestedRunId || requestedRunId === run.run_id) {
    return null;
  }
  return note(`There is no run ${requestedRunId}; this is the latest.`);
}

// The site's one global: each data file is a call to it.
window.receive = receive;

addEventListener("hashchange", draw);
restoreAddress();
followTheme(draw);
draw();
