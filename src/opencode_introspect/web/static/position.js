// Find the reader's position on a session's page, and keep it while the page changes.

import { box, topEdge } from "./common.js";

/** The column of messages. It leaves the page when the user starts a search. */
export const flow = document.querySelector(".flow");

/** Return a message's index in its session. */
export const placeOf = (message) => Number(message.dataset.place);

/** Return the last element that starts above the window's top edge, or else the first one. */
export function atTopEdge(elements) {
  const edge = topEdge() + 4;
  return elements.findLast((element) => box(element).top <= edge) ?? elements[0];
}

/** The message or part that is being read. It may be in a subagent. */
export function elementBeingRead() {
  const all = [...flow.querySelectorAll(".message, .part[id]")];
  return atTopEdge(all.filter((element) => element.checkVisibility()));
}

/** Find a visible element by id. A subagent that was called twice has its ids twice. */
export function visibleById(id) {
  const all = [...flow.querySelectorAll(`[id="${CSS.escape(id)}"]`)];
  return all.find((element) => element.checkVisibility());
}

/** Change the page without moving the text being read. Sends the event `changed` to `flow`. */
export function keepingPosition(change) {
  const anchor = elementBeingRead();
  const top = anchor && box(anchor).top;
  const isAtStart = !scrollY && flow.querySelector(".earlier").hidden;
  change();
  flow.dispatchEvent(new Event("changed"));
  if (!anchor || isAtStart) return;
  let now = anchor.isConnected ? anchor : visibleById(anchor.id);
  if (now?.checkVisibility()) return scrollBy(0, box(now).top - top);
  // The change hid it.
  while (now && !now.checkVisibility()) now = now.parentElement;
  now?.scrollIntoView();
}
