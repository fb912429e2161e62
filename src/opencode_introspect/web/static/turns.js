// Move through a session: by turn, to its ends, and back to where the reader was.

import { box, giveFocus, topEdge } from "./common.js";
import { atTopEdge, flow, placeOf, elementBeingRead, visibleById } from "./position.js";
import { main } from "./message_list.js";

const opened = { start: main.start, end: main.end, address: location.href };
const turnLinks = () => [...document.querySelectorAll(".outline a")];

/** Fetch the outline of all turns, if the page came with only some. */
export async function completeOutline() {
  const outline = document.querySelector("[data-partial] .outline");
  if (!outline) return;
  const { page } = await main.fetch({ count: 0, summary: 1 });
  delete outline.parentElement.dataset.partial;
  outline.replaceWith(page.querySelector(".outline"));
  markTurn();
}

export function goToTurn(link) {
  return main.goTo(placeOf(link), () => {
    const heading = main.at(placeOf(link))?.querySelector(".turn");
    heading?.scrollIntoView();
    if (heading) giveFocus(heading);
  });
}

/** Return the place that a step starts from: the focused turn if visible, or else the top. */
function currentTurn() {
  const focused = document.activeElement;
  const isOnScreen = box(focused).bottom > topEdge() && box(focused).top < innerHeight;
  if (focused.matches(".turn") && main.messages.includes(focused.parentElement) && isOnScreen) {
    return placeOf(focused.parentElement);
  }
  const message = atTopEdge(main.messages);
  const offset = box(message).top - topEdge();
  // If the message does not start at the top edge, return a place halfway to its neighbour.
  return Math.abs(offset) < 4 ? placeOf(message) : placeOf(message) - Math.sign(offset) / 2;
}

export async function stepTurn(forward) {
  if (!main.total) return;
  await completeOutline();
  const here = currentTurn();
  const link = forward
    ? turnLinks().find((link) => placeOf(link) > here)
    : turnLinks().findLast((link) => placeOf(link) < here);
  if (link) await goToTurn(link);
}

export const goToStart = () => main.goTo(0, () => scrollTo(0, 0));
export const goToEnd = () => main.goTo(main.total - 1, () => scrollTo(0, document.documentElement.scrollHeight));

/** Mark the turn that is being read in the outline. */
export function markTurn() {
  const here = main.list.firstElementChild && Math.max(currentTurn(), main.start);
  const current = turnLinks().findLast((link) => placeOf(link) <= here);
  if (!current || current.ariaCurrent) return;
  document.querySelector(".outline [aria-current]")?.removeAttribute("aria-current");
  current.ariaCurrent = "true";
  const list = current.closest(".outline");
  list.scrollTop += box(current).top - box(list).top - list.clientHeight / 2;
}

/** Write the reader's position into the tab's history, so that Back and a reload return to it. */
export function rememberPosition() {
  const element = flow.isConnected && elementBeingRead();
  if (!element) return;
  const subagents = {};
  let message = element.closest(".message");
  for (let fold; (fold = message.closest(".subagent")); message = fold.closest(".message")) {
    subagents[fold.id] = placeOf(message);
  }
  const place = Math.min(placeOf(message), main.total - 1); // A queued prompt is past the last.
  const isAsOpened = place >= opened.start && place < opened.end;
  const reading = { id: element.id, top: box(element).top, place, subagents };
  history.replaceState({ reading }, "", isAsOpened ? opened.address : `?start=${Math.max(place, 0)}`);
}

/** Go to a position that `rememberPosition` wrote. */
export function returnTo({ id, top, place }) {
  return main.goTo(place, () => {
    const element = visibleById(id);
    if (element) scrollBy(0, box(element).top - top);
    else main.at(place)?.scrollIntoView();
  });
}
