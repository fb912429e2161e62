// Behaviour of the list pages: search as you type, filters, content that loads later, and returning
// to the same row on Back.

import { attempt, box, giveFocus, load, showStatus } from "./common.js";

const BADGES_AT_ONCE = 10;
export const search = document.getElementById("search");
let shownPath = location.pathname;

/** Show another page's content in this one, which keeps the search box and the scroll. */
async function swap(address) {
  document.body.classList.add("busy");
  const page = await load(address, false).finally(() => document.body.classList.remove("busy"));
  const isAnother = new URL(address, location).pathname !== location.pathname;
  history[isAnother ? "pushState" : "replaceState"](null, "", address);
  history.scrollRestoration = "auto"; // A session's page switches it off.
  shownPath = location.pathname;
  document.title = page.title;
  for (const old of ["main", ".top nav"]) {
    document.querySelector(old).replaceWith(page.querySelector(old));
  }
  if (isAnother) scrollTo(0, 0);
  addLateContent();
}

/** Return the URL that a form would submit to, without its empty fields. */
function addressOf(form) {
  const filled = [...new FormData(form)].filter(([, value]) => value);
  return form.action + (filled.length ? `?${new URLSearchParams(filled)}` : "");
}

// Run one search at a time, then one more for the latest text. So fast typing builds no queue.
let searching = null;
let isSearchStale = false;
export function searchNow() {
  isSearchStale = true;
  searching ??= attempt(async () => {
    while (isSearchStale) {
      isSearchStale = false;
      await swap(addressOf(search));
    }
  }).finally(() => (searching = null));
  return searching;
}

/** Fetch the badges that are too slow to come with their list. */
async function addBadges() {
  const slots = [...document.querySelectorAll("[data-mark]")];
  while (slots[0]?.isConnected) {
    const batch = slots.splice(0, BADGES_AT_ONCE);
    const ids = new URLSearchParams(batch.map((slot) => ["id", slot.dataset.mark]));
    const page = await load(`${batch[0].closest("[data-marks]").dataset.marks}?${ids}`);
    for (const mark of page.querySelectorAll("[data-for]")) {
      batch.find((slot) => slot.dataset.mark === mark.dataset.for)?.replaceWith(mark);
    }
  }
}

/** While the first review goes on, keep replacing the list with its results so far. */
function followReview() {
  const main = document.querySelector("main");
  const address = main.querySelector("[data-follow]")?.dataset.follow;
  if (!address) return;
  // The server ends the stream to let another request in. The browser then connects again.
  const source = new EventSource(address);
  source.addEventListener("message", ({ data }) => {
    const page = new DOMParser().parseFromString(JSON.parse(data), "text/html");
    if (!(main.isConnected && page.querySelector("[data-follow]"))) source.close();
    const failure = page.getElementById("failure");
    if (failure) showStatus(failure.textContent);
    else if (main.isConnected) replaceList(page);
  });
}

function replaceList(page) {
  const focused = document.activeElement.closest("#sessions a");
  for (const id of ["total", "sessions"]) {
    document.getElementById(id).replaceWith(page.getElementById(id));
  }
  if (focused) linksTo(focused.href)[0]?.focus({ preventScroll: true });
}

function addLateContent() {
  attempt(addBadges);
  followReview();
}

const linksTo = (href) => [...document.querySelectorAll("main a")].filter((a) => a.href === href);

/** Remember which row the user clicked, so that Back can return to it. */
function rememberRow(link) {
  const row = { href: link.href, number: linksTo(link.href).indexOf(link), top: box(link).top };
  history.replaceState({ row }, "");
}

function returnToRow() {
  const row = history.state?.row;
  if (!row) return;
  history.replaceState(null, "");
  const link = linksTo(row.href)[row.number];
  if (!link) return;
  scrollBy(0, box(link).top - row.top);
  giveFocus(link);
}

addEventListener("click", (event) => {
  const link = event.target.closest("main.page a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.matches("[data-swap]")) {
    event.preventDefault();
    attempt(() => swap(link.href));
  } else if (link.matches("[data-rest]")) {
    event.preventDefault();
    attempt(async () => link.parentElement.replaceWith((await load(link.dataset.rest)).body.firstChild));
  } else if (link.closest("li, h2")) {
    rememberRow(link);
  }
});

addEventListener("submit", (event) => {
  if (event.target === search) return;
  event.preventDefault();
  location.assign(addressOf(event.target));
});

addEventListener("change", ({ target }) => {
  if (!target.matches("select, [type=checkbox]")) return;
  if (target.form === search) searchNow().then(() => search.elements[target.name]?.focus());
  else target.form?.requestSubmit();
});

addEventListener("popstate", () => location.pathname !== shownPath && location.reload());
search.q.addEventListener("input", searchNow);

returnToRow();
// After the first paint.
requestAnimationFrame(() => setTimeout(addLateContent));
