// The review and the context chart, which read the whole session and so come after its messages.

import { attempt, load, pause } from "./common.js";
import { flow, steadily } from "./position.js";

// A running session gets new insights only this often.
const REST_MS = 8000;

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
  steadily(() => {
    for (const finding of flow.querySelectorAll(".finding")) finding.remove();
    panels.replaceChildren(...body.children);
  });
}

let isWanted = false;
let resting = Promise.resolve();
export function refreshInsights() {
  if (isWanted) return;
  isWanted = true;
  resting = resting.then(async () => {
    isWanted = false;
    if (flow.isConnected) await attempt(loadInsights);
    await pause(REST_MS);
  });
}

flow.addEventListener("changed", placeFindings);
