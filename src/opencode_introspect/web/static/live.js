// Keep the page of a running session up to date, and follow its end.

import { attempt, box, load, pause } from "./common.js";
import { refreshInsights } from "./insights.js";
import { flow, steadily } from "./position.js";
import { main, visibleStretches } from "./stretch.js";
import { goToEnd, markTurn } from "./turns.js";

const WATCH_MS = 1500;
const RETRY_MS = 30000;

const end = document.getElementById("end");
const news = document.getElementById("news");
const isEndInView = () => main.later.hidden && box(end).top < innerHeight + 40;

/** Show the title, state, facts and outline that came with some messages. */
function showSummary(page) {
  document.title = page.title;
  for (const selector of ["#summary", "#resume", ".outline"]) {
    const [old, fresh] = [document, page].map((root) => root.querySelector(selector));
    if (!old.isEqualNode(fresh)) old.replaceWith(fresh);
  }
}

async function refresh(stretch) {
  const isMain = stretch === main;
  const count = stretch.list.childElementCount + (stretch.later.hidden ? stretch.size : 0);
  const fetched = await stretch.fetch({ start: stretch.start, count, summary: isMain ? 1 : "" });
  if (!stretch.list.isConnected) return;
  const follows = isEndInView();
  const before = { total: main.total, last: main.at(main.total - 1) };
  steadily(() => {
    stretch.replace(fetched);
    stretch.data.revision = fetched.root.dataset.revision;
    if (isMain) showSummary(fetched.page);
  });
  const hasGrown = main.total > before.total || main.at(main.total - 1) !== before.last;
  if (!isEndInView()) {
    if (follows) await goToEnd();
    else if (hasGrown) news.hidden = false;
  }
  markTurn();
  refreshInsights();
}

export async function watch() {
  while (flow.isConnected) {
    await pause(WATCH_MS);
    for (const stretch of document.hidden ? [] : visibleStretches()) {
      const revision = (await attempt(() => load(stretch.data.watch)))?.body.textContent;
      if (!revision) await pause(RETRY_MS);
      else if (revision !== stretch.data.revision) await stretch.inTurn(() => refresh(stretch));
    }
  }
}

addEventListener("scroll", () => {
  if (!news.hidden && isEndInView()) news.hidden = true;
});
