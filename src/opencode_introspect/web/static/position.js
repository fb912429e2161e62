// The reader's position in a session's page, and changing the page without moving it.

import { box, topEdge } from "./common.js";

/** The column of messages. It leaves the page when the user starts a search. */
export const flow = document.querySelector(".flow");

export const placeOf = (message) => Number(message.dataset.place);

/** The last of some elements that starts above the window's edge, or else the first of them. */
export function atTopEdge(elements) {
  const edge = topEdge() + 4;
  return elements.findLast((element) => box(element).top <= edge) ?? elements[0];
}

/** The message or part that is being read. It may be in a subagent. */
export function readElement() {
  const all = [...flow.querySelectorAll(".message, .part[id]")];
  return atTopEdge(all.filter((element) => element.checkVisibility()));
}

/** A subagent that was called twice is on the page twice, so an id may not be unique. */
export function visibleById(id) {
  const all = [...flow.querySelectorAll(`[id="${CSS.escape(id)}"]`)];
  return all.find((element) => element.checkVisibility());
}

/** Change the page and leave what is being read where it is. Sends `changed` to the flow. */
export function steadily(change) {
  const anchor = readElement();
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
