// Helpers for the scripts of every page.

const status = document.getElementById("status");
let statusTimer;

export const box = (element) => element.getBoundingClientRect();
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Return where the readable part of the window starts, below the sticky bars. */
export const topEdge = () => parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);

/** Show a message for a few seconds. */
export function showStatus(text) {
  status.textContent = text;
  clearTimeout(statusTimer);
  statusTimer = setTimeout(() => (status.textContent = ""), 5000);
}

/** Run some work, and tell the user if it fails. */
export function attempt(work) {
  return work().catch((error) => {
    showStatus(error.message);
    if (error.name !== "Error") reportError(error); // A bug, and not one of our own messages.
  });
}

function throwStopped() {
  throw new Error("The viewer has stopped. Start it again with `ocin serve`.");
}

export const request = (address) => fetch(address).catch(throwStopped);

/** Parse a response as HTML. With `strict`, throw the message of an error page. */
export async function parse(response, strict = true) {
  const text = await response.text().catch(throwStopped);
  const page = new DOMParser().parseFromString(`<!doctype html><body>${text}`, "text/html");
  const failure = page.querySelector("main #failure");
  if (failure ? strict : !response.ok) throw new Error((failure ?? page.body).textContent);
  return page;
}

/** Fetch and parse a page. */
export async function load(address, strict = true) {
  return parse(await request(address), strict);
}

/** Whether a key press is meant for the page, and not for a field or the browser's menus. */
export function isShortcut(event) {
  const isTyping = event.target.matches("input:not([type=checkbox]), select") || event.isComposing;
  return !(isTyping || event.ctrlKey || event.metaKey || event.altKey);
}

/** Give the keyboard's focus to any element, without scrolling. */
export function giveFocus(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** Read a value that `store` saved in this tab. */
export function stored(name) {
  try {
    return JSON.parse(sessionStorage.getItem(name));
  } catch {
    return null; // Storage is switched off.
  }
}

/** Save a value for as long as this tab is open. */
export function store(name, value) {
  try {
    sessionStorage.setItem(name, JSON.stringify(value));
  } catch {
    // Storage is switched off or full, so the value lasts only as long as the page.
  }
}
