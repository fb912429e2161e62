// Load the review and the context chart. They need the whole session, so they load last.

import { attempt, load, pause } from "./common.js";
import { flow, keepingPosition } from "./position.js";

// While a session runs, they are reloaded at most this often.
const REFRESH_MS = 8000;

const panels = document.getElementById("insights");
export const isNarrow = matchMedia("(max-width: 900px)").matches;

/** Put each finding above its evidence, where that is on the page. */
function placeFindings() {
  for (const template of panels.querySelectorAll("template")) {
    if (template.placed?.isConnected) continue;
    const message = document.getElementById(template.dataset.message);
    if (!message) continue;
    const part = document.getElementById(template.dataset.part);
    template.placed = template.content.firstElementChild.cloneNode(true);
    if (part) part.before(template.placed);
    else message.querySelector(".body").prepend(template.placed);
  }
}

export async function loadInsights() {
  const { body } = await load(panels.dataset.from);
  if (!flow.isConnected) return;
  for (const panel of body.querySelectorAll("details")) {
    panel.open = document.getElementById(panel.id)?.open ?? !isNarrow;
  }
  keepingPosition(() => {
    for (const finding of flow.querySelectorAll(".finding")) finding.remove();
    panels.replaceChildren(...body.children);
  });
}

let isRefreshQueued = false;
let refreshQueue = Promise.resolve();
/** Reload the panels, after the pause that follows the previous reload. */
export function refreshInsights() {
  if (isRefreshQueued) return;
  isRefreshQueued = true;
  refreshQueue = refreshQueue.then(async () => {
    isRefreshQueued = false;
    if (flow.isConnected) await attempt(loadInsights);
    await pause(REFRESH_MS);
  });
}

flow.addEventListener("changed", placeFindings);
