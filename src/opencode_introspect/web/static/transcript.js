// A session's page: connect its controls, and open it at the place that its address names.

import { attempt, box, isShortcut, store, stored, pause } from "./common.js";
import { fill, rememberFold, rememberWhole } from "./folds.js";
import { isNarrow, loadInsights, refreshInsights } from "./insights.js";
import { watch } from "./live.js";
import { markMatches } from "./matches.js";
import { flow, placeOf, keepingPosition } from "./position.js";
import { main, openSubagent } from "./message_list.js";
import * as turns from "./turns.js";

const MOVES = {
  start: turns.goToStart,
  previous: () => turns.stepTurn(false),
  next: () => turns.stepTurn(true),
  end: turns.goToEnd,
};
const KEYS = { Home: "start", p: "previous", n: "next", End: "end" };

const reader = flow.parentElement;
const controls = flow.querySelector(".actions");
const hideTools = document.getElementById("talk");
const query = new URLSearchParams(location.search);
const targetIds = [flow.dataset.focus, flow.dataset.message, location.hash.slice(1)].filter(Boolean);
const announceChange = () => flow.dispatchEvent(new Event("changed"));

// The element that has the search hit, and the hit's range. A refresh may replace the element.
let marked = {};

flow.addEventListener("changed", () => {
  for (const code of flow.querySelectorAll(".code > code:only-child")) {
    const button = Object.assign(document.createElement("button"), { textContent: "Copy" });
    button.dataset.copy = code.textContent;
    code.after(button);
  }
  const element = flow.dataset.focus ? flow.querySelector(".focus") : document.getElementById("summary");
  if (element && element !== marked.element) marked = { element, match: markMatches(element) };
});

flow.addEventListener(
  "toggle",
  ({ target }) => {
    if (!target.closest(".message")) return;
    rememberFold(target);
    if (!target.open) return;
    const open = target.matches(".subagent") ? openSubagent : fill;
    attempt(() => open(target).then(announceChange));
  },
  true,
);

reader.addEventListener("click", (event) => {
  if (event.target.matches("figure img")) event.target.classList.toggle("large");
  const link = event.target.closest("a, [data-move]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.dataset.whole) {
    rememberWhole(link.closest(".part"));
    attempt(() => fill(link.closest(".part")).then(announceChange));
  } else if (link.dataset.move) {
    main.enqueue(MOVES[link.dataset.move]);
  } else if (link.closest(".outline")) {
    history.pushState(null, "", link.search + link.hash);
    main.enqueue(() => turns.goToTurn(link));
  } else if (link.href === location.href && findTarget()) {
    // The browser would reload, and that returns to the reader's position.
    main.enqueue(goToTarget);
  } else {
    return;
  }
  event.preventDefault();
});
// Pressing a button must not take the focus from the turn that the next step starts from.
controls.addEventListener("mousedown", (event) => event.target.dataset.move && event.preventDefault());

addEventListener("keydown", (event) => {
  const isCtrlHomeOrEnd = event.ctrlKey && ["Home", "End"].includes(event.key) && !event.target.matches("input");
  if (!flow.isConnected || event.shiftKey || !(event.key in KEYS)) return;
  if (!isShortcut(event) && !isCtrlHomeOrEnd) return;
  event.preventDefault();
  main.enqueue(MOVES[KEYS[event.key]]);
});

hideTools.addEventListener("change", () => {
  store("hide tool calls", hideTools.checked);
  keepingPosition(() => flow.classList.toggle("talk", hideTools.checked));
});

let scrollTimer;
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(() => {
    if (!flow.isConnected) return;
    turns.markTurn();
    turns.rememberPosition();
  }, 120);
});
// A click or a search may leave the page before the scrolling has come to rest.
for (const kind of ["click", "input"]) addEventListener(kind, turns.rememberPosition, true);
addEventListener("popstate", ({ state }) => {
  if (flow.isConnected && state?.reading) main.enqueue(() => turns.returnTo(state.reading));
});

/** Tell the styles how high the controls are, so that nothing is scrolled under them. */
function measureControls() {
  document.documentElement.style.setProperty("--controls", `${controls.offsetHeight}px`);
}

/** The part or message that the address named. A part that is not shown gives its message. */
function findTarget() {
  const found = targetIds.map((id) => document.getElementById(id));
  return found.find((element) => element?.closest(".message"));
}

/** Scroll to a part or message, or to the finding or the match that the address named in it. */
function showTarget(target) {
  const findings = [...target.closest(".message").querySelectorAll(".finding")];
  const isNamed = ({ dataset }) => dataset.code === query.get("finding") && dataset.at === flow.dataset.focus;
  const finding = findings.find(isNamed);
  if (finding) return finding.scrollIntoView();
  const isSmall = target.matches(".focus") && target.offsetHeight < innerHeight / 2;
  target.scrollIntoView({ block: isSmall ? "center" : "start" });
  if (!marked.match) return;
  // A table may be scrolled sideways.
  marked.match.startContainer.parentElement.closest("td, th")?.scrollIntoView({ block: "nearest" });
  if (box(marked.match).bottom > innerHeight * 0.8) scrollBy(0, box(marked.match).top - innerHeight / 2);
}

function goToTarget() {
  const target = findTarget();
  const place = Math.min(placeOf(target.closest(".message")), main.total - 1);
  return main.goTo(place, () => showTarget(target));
}

/** Restore the folds, then go to the remembered position or to the URL's target. */
async function openPage() {
  const reading = history.state?.reading;
  const target = findTarget();
  if (target?.matches(".part") && !reading) rememberWhole(target);
  await Promise.all(main.messages.map((message) => main.reopen(message)));
  announceChange();
  if (query.has("finding")) await attempt(loadInsights);
  if (reading) await turns.returnTo(reading);
  else if (target) await goToTarget();
  turns.markTurn();
}

history.scrollRestoration = "manual";
document.getElementById("turns").open = !isNarrow;
hideTools.checked = Boolean(stored("hide tool calls"));
flow.classList.toggle("talk", hideTools.checked);
measureControls();
new ResizeObserver(measureControls).observe(controls);
await main.enqueue(openPage);
watch();

// The slow requests come last: after the first paint, and after the messages next to the screen.
await new Promise(requestAnimationFrame).then(() => pause(50));
await main.enqueue(turns.completeOutline);
if (!query.has("finding")) refreshInsights();
