// Keep the page of a running session up to date, and follow its end.

import { attempt, box, load, pause } from "./common.js";
import { refreshInsights } from "./insights.js";
import { flow, keepingPosition } from "./position.js";
import { main, visibleLists } from "./message_list.js";
import { goToEnd, markTurn } from "./turns.js";

const WATCH_MS = 1500;
const RETRY_MS = 30000;

const end = document.getElementById("end");
const newMessagesButton = document.getElementById("news");
const isEndInView = () => main.later.hidden && box(end).top < innerHeight + 40;

/** Update the title, heading, resume button and outline from a fetched page. */
function showSummary(page) {
  document.title = page.title;
  for (const selector of ["#summary", "#resume", ".outline"]) {
    const [old, fresh] = [document, page].map((root) => root.querySelector(selector));
    if (!old.isEqualNode(fresh)) old.replaceWith(fresh);
  }
}

/** Fetch a list's messages again. Follow the end if it was in view, or else offer a button. */
async function refresh(messageList) {
  const isMain = messageList === main;
  const count = messageList.list.childElementCount + (messageList.later.hidden ? messageList.size : 0);
  const fetched = await messageList.fetch({ start: messageList.start, count, summary: isMain ? 1 : "" });
  if (!messageList.list.isConnected) return;
  const follows = isEndInView();
  const before = { total: main.total, last: main.at(main.total - 1) };
  keepingPosition(() => {
    messageList.replace(fetched);
    messageList.data.revision = fetched.root.dataset.revision;
    if (isMain) showSummary(fetched.page);
  });
  const hasGrown = main.total > before.total || main.at(main.total - 1) !== before.last;
  if (!isEndInView()) {
    if (follows) await goToEnd();
    else if (hasGrown) newMessagesButton.hidden = false;
  }
  markTurn();
  refreshInsights();
}

/** Poll the revision of each visible session, and refresh those that changed. */
export async function watch() {
  while (flow.isConnected) {
    await pause(WATCH_MS);
    for (const messageList of document.hidden ? [] : visibleLists()) {
      const revision = (await attempt(() => load(messageList.data.watch)))?.body.textContent;
      if (!revision) await pause(RETRY_MS);
      else if (revision !== messageList.data.revision) await messageList.enqueue(() => refresh(messageList));
    }
  }
}

addEventListener("scroll", () => {
  if (!newMessagesButton.hidden && isEndInView()) newMessagesButton.hidden = true;
});
