// Remember which <details> elements ("folds") the reader has opened, and fetch their content.
// The state lasts as long as the tab, also while messages leave the page and return.

import { store, stored, load } from "./common.js";
import { flow } from "./position.js";

const STORAGE_KEY = `folds of ${flow.dataset.session}`;
const state = stored(STORAGE_KEY) ?? { open: {}, whole: {} };
/** Each part's latest fetch, so that its fetches run one after another. */
const filling = new WeakMap();

const keyOf = (fold) => fold.id || `${fold.closest("[id]").id} ${fold.className}`;

export function rememberFold(fold) {
  state.open[keyOf(fold)] = fold.open;
  store(STORAGE_KEY, state);
}

/** Note that a part is shown open and uncut. */
export function rememberWhole(part) {
  state.open[part.id] = true;
  state.whole[part.id] = true;
  store(STORAGE_KEY, state);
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

/** Fetch a part's details or its uncut text, if the reader opened them and they are missing. */
export function fill(part) {
  const next = () => fetchMissing(part);
  filling.set(part, filling.get(part)?.then(next, next) ?? next());
  return filling.get(part);
}

/** Put the folds of a newly fetched message back as the reader left them. */
export async function restoreFolds(message) {
  setFolds(message);
  await Promise.all([...message.querySelectorAll(".part")].map(fill));
}
