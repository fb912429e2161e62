// Fetch a session's messages as they near the screen, and drop those that are far away.

import { attempt, box, load } from "./common.js";
import { restoreFolds } from "./folds.js";
import { flow, placeOf, keepingPosition } from "./position.js";

// With more messages than this, those more than FAR_SCREENS away are removed from the page.
const MAX_MESSAGES = 150;
const FAR_SCREENS = 4;
// A jump also fetches this many messages above its target.
const MESSAGES_ABOVE = 5;

/** The MessageList of each list's root element. */
const lists = new WeakMap();
/** Each message's HTML as it was fetched, to tell later whether it changed. */
const sources = new WeakMap();
/** For each subagent's fold, the promise that loads it. */
const openings = new WeakMap();

/** The messages of one session that are on the page. A subagent opened in place has its own. */
class MessageList {
  constructor(root) {
    lists.set(root, this);
    [this.earlier, this.list, this.later, this.ending] = root.children;
    this.data = root.dataset;
    this.size = Number(this.data.size);
    this.queue = Promise.resolve();
    for (const message of this.messages) sources.set(message, message.outerHTML);
    this.near = new IntersectionObserver(
      (seen) => {
        for (const gap of seen) if (gap.isIntersecting) this.enqueue(() => this.extend(gap.target));
      },
      { rootMargin: "1200px" },
    );
    this.updateGaps(root.dataset.total);
  }

  get messages() {
    return [...this.list.children];
  }
  get start() {
    return this.list.firstElementChild ? placeOf(this.list.firstElementChild) : 0;
  }
  get end() {
    return this.start + this.list.childElementCount;
  }
  get total() {
    return Number(this.data.total);
  }

  at(place) {
    return this.list.children[place - this.start];
  }

  /** Run work after all earlier work on this list. Every change to the list goes through here. */
  enqueue(work) {
    this.queue = this.queue.then(() => attempt(work));
    return this.queue;
  }

  /** Fetch messages, and restore their folds. For an unchanged message, reuse its element. */
  async fetch(query) {
    const address = new URL(this.data.messages, location);
    for (const [name, value] of Object.entries(query)) address.searchParams.set(name, value);
    const page = await load(address);
    const root = document.adoptNode(page.querySelector(".message-list"));
    const [, list, , ending] = root.children;
    const shown = new Map(this.messages.map((message) => [sources.get(message), message]));
    const messages = [...list.children].map((fresh) => {
      sources.set(fresh, fresh.outerHTML);
      return shown.get(sources.get(fresh)) ?? fresh;
    });
    const arrived = messages.filter((message) => message.parentElement === list);
    await Promise.all([...arrived, ending].map((message) => this.reopen(message)));
    return { page, root, messages, ending };
  }

  /** Return the already loaded fold of the same subagent as a fetched fold, or null. */
  loadedFold(fold) {
    const existing = this.list.querySelector(`[id="${CSS.escape(fold.id)}"]`);
    return existing !== fold && openings.has(existing) ? existing : null;
  }

  /** Restore a message's folds, and load the subagents that are open in it. */
  async reopen(message) {
    await restoreFolds(message);
    const folds = [...message.querySelectorAll(".subagent[open]")];
    await Promise.all(folds.filter((fold) => !this.loadedFold(fold)).map(openSubagent));
  }

  /** Show fetched messages in place of the present ones. */
  replace({ root, messages, ending }) {
    for (const fresh of messages.filter((message) => message.parentElement !== this.list)) {
      for (const fold of fresh.querySelectorAll(":scope > .body > .subagent")) {
        if (this.loadedFold(fold)) fold.replaceWith(this.loadedFold(fold));
      }
    }
    // A message that stays is not moved, which would lose its selection and focus.
    for (const old of this.messages) if (!messages.includes(old)) old.remove();
    messages.forEach((message, n) => {
      if (this.list.children[n] !== message) this.list.insertBefore(message, this.list.children[n]);
    });
    this.ending.replaceChildren(...ending.childNodes);
    this.updateGaps(root.dataset.total);
  }

  /** Update the links "Earlier messages" and "Later messages", which are called gaps. */
  updateGaps(total) {
    this.data.total = total;
    this.earlier.hidden = !this.start;
    this.later.hidden = this.end >= this.total;
    this.earlier.search = `start=${Math.max(this.start - this.size, 0)}`;
    this.later.search = `start=${this.end}`;
    // Observing again reports a gap that is still in view.
    this.near.disconnect();
    for (const gap of [this.earlier, this.later]) this.near.observe(gap);
  }

  /** Add the messages that the link `earlier` or `later` stands for. */
  async extend(gap) {
    if (gap.hidden || !gap.isConnected) return;
    const isLater = gap === this.later;
    const start = isLater ? this.end : Math.max(this.start - this.size, 0);
    const count = isLater ? this.size : this.start - start;
    const { root, messages } = await this.fetch({ start, count });
    const isFar = (message) => (isLater ? -box(message).bottom : box(message).top) > FAR_SCREENS * innerHeight;
    keepingPosition(() => {
      const added = messages.filter((message) => placeOf(message) >= start);
      this.list[isLater ? "append" : "prepend"](...added);
      const farthestFirst = isLater ? this.messages : this.messages.reverse();
      for (const message of farthestFirst.slice(0, -MAX_MESSAGES).filter(isFar)) message.remove();
      // If the session has just grown, a new total would stop the page from following its end.
      // So loading earlier messages keeps the old total, and the next refresh brings the new one.
      this.updateGaps(isLater ? root.dataset.total : this.total);
    });
  }

  /** Load the message at `place` and its neighbours, calling `scroll` after each load. */
  async goTo(place, scroll) {
    if (!this.at(place) && this.total) {
      const start = Math.max(Math.min(place - MESSAGES_ABOVE, this.total - this.size), 0);
      this.replace(await this.fetch({ start, count: this.size }));
      flow.dispatchEvent(new Event("changed"));
    }
    if (!flow.isConnected) return;
    scroll();
    for (const gap of [this.later, this.earlier]) {
      while (gap.checkVisibility() && box(gap).bottom > 0 && box(gap).top < innerHeight) {
        await this.extend(gap);
        scroll();
      }
    }
  }
}

async function loadSubagent(fold) {
  // On Back, a long subagent opens where it was being read.
  const start = history.state?.reading?.subagents[fold.id] ?? 0;
  const { body } = await load(`${fold.dataset.subagent}?start=${start}`);
  fold.querySelector(".details").replaceChildren(...body.children);
  const root = fold.querySelector(".message-list");
  if (!root) return; // The history does not have it, and a note says so.
  const messageList = new MessageList(root);
  await Promise.all(messageList.messages.map((message) => messageList.reopen(message)));
}

/** Fill a subagent's fold, once. */
export function openSubagent(fold) {
  if (!openings.has(fold)) {
    openings.set(fold, loadSubagent(fold));
    openings.get(fold).catch(() => openings.delete(fold));
  }
  return openings.get(fold);
}

/** The page's own session. */
export const main = new MessageList(flow.querySelector(".message-list"));

/** The page's session and its open subagents. */
export function visibleLists() {
  const roots = [...flow.querySelectorAll(".message-list")].filter((root) => root.checkVisibility());
  return roots.map((root) => lists.get(root));
}
