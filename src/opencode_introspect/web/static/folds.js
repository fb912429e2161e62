// What the reader has unfolded. It lasts while messages come and go, and as long as the tab.

import { keep, kept, load } from "./common.js";
import { flow } from "./position.js";

const NAME = `folds of ${flow.dataset.session}`;
const state = kept(NAME) ?? { open: {}, whole: {} };
const filling = new WeakMap();

const keyOf = (fold) => fold.id || `${fold.closest("[id]").id} ${fold.className}`;

export function rememberFold(fold) {
  state.open[keyOf(fold)] = fold.open;
  keep(NAME, state);
}

/** Note that a part is shown open and uncut. */
export function rememberWhole(part) {
  state.open[part.id] = true;
  state.whole[part.id] = true;
  keep(NAME, state);
}

function setFolds(root) {
  for (const fold of root.querySelectorAll("details")) fold.open = state.open[keyOf(fold)] ?? fold.open;
}

async function replaceContent(part, address) {
  const fresh = (await load(address)).querySelector(".part");
  const inner = (element) => element.querySelector(":scope > .details") ?? element;
  inner(part).replaceChildren(...inner(fresh).childNodes);
  setFolds(part);
}

async function fetchMissing(part) {
  if (part.open && part.dataset.later) {
    await replaceContent(part, part.dataset.later);
    delete part.dataset.later;
  }
  const link = state.whole[part.id] && part.querySelector("[data-whole]");
  if (link) await replaceContent(part, link.dataset.whole);
}

/** Fetch what the reader has asked to see of a part, if its message came without that. */
export function fill(part) {
  const next = () => fetchMissing(part);
  filling.set(part, filling.get(part)?.then(next, next) ?? next());
  return filling.get(part);
}

/** Fold and unfold a message that has just arrived as the reader left it. */
export async function restoreFolds(message) {
  setFolds(message);
  await Promise.all([...message.querySelectorAll(".part")].map(fill));
}
