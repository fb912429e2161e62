// Behaviour of every page: keyboard shortcuts, copying, downloads, tooltips and the theme.

import { attempt, box, giveFocus, isShortcut, parse, request, showStatus, topEdge } from "./common.js";
import { search, searchNow } from "./lists.js";

// The elements that the keys j and k stop at.
const STOPS = "[data-stop], .message .part.prose, .message .part > summary, .subagent > summary";

/** Move the focus to the next or the previous stop, starting from what is on screen. */
function step(forward) {
  const stops = [...document.querySelectorAll(STOPS)].filter((stop) => stop.checkVisibility());
  const edge = topEdge() - 1;
  const now = document.activeElement;
  const isHere = stops.includes(now) && box(now).bottom > edge && box(now).top < innerHeight;
  const near = forward
    ? stops.find((stop) => box(stop).top >= edge)
    : stops.findLast((stop) => box(stop).top < edge);
  const next = isHere ? stops[stops.indexOf(now) + (forward ? 1 : -1)] : near;
  if (!next) return;
  giveFocus(next);
  next.scrollIntoView({ block: box(next).height < innerHeight / 2 ? "nearest" : "start" });
}

const KEYS = {
  "/": () => {
    search.q.focus();
    search.q.select();
  },
  j: () => step(true),
  k: () => step(false),
};

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing) return;
  if (key === "Escape") {
    document.querySelector(".menu[open]")?.removeAttribute("open");
    target.blur();
  } else if (target === search.q && key === "ArrowDown") {
    step(true);
  } else if (key in KEYS && isShortcut(event)) {
    KEYS[key]();
  } else {
    return;
  }
  event.preventDefault();
});

search.addEventListener("submit", (event) => {
  event.preventDefault();
  searchNow().then(() => step(true));
});

/** Save an export, and show what the server says of its secrets. */
async function save(address) {
  const response = await request(address);
  if (!response.ok) await parse(response);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  showStatus(response.headers.get("Export-Note"));
}

addEventListener("click", (event) => {
  const { target } = event;
  const copy = target.closest("[data-copy]");
  const download = target.closest("a[download]");
  if (!target.closest(".menu > summary")) document.querySelector(".menu")?.removeAttribute("open");
  if (copy) attempt(() => navigator.clipboard.writeText(copy.dataset.copy).then(() => showStatus("Copied.")));
  if (download) {
    event.preventDefault();
    attempt(() => save(download.href));
  }
});

const tip = Object.assign(document.createElement("div"), { className: "tip" });
for (const kind of ["pointerover", "focusin"]) {
  addEventListener(kind, ({ target }) => {
    const bar = target.closest?.("[data-tip]");
    if (!bar) return tip.remove();
    const { x, y, width } = box(bar);
    tip.textContent = bar.dataset.tip;
    document.body.append(tip);
    const left = Math.min(x + width / 2 - tip.offsetWidth / 2, innerWidth - tip.offsetWidth - 20);
    tip.style.translate = `${Math.max(left, 4)}px ${y - tip.offsetHeight - 4}px`;
  });
}

document.getElementById("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  localStorage.theme = dataset.theme === system ? "" : dataset.theme;
});
