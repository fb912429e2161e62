#!/usr/bin/env python3
"""Time the viewer beside agentsview's, in Chromium.

    viewer.py --home DIR [--runs N]

DIR is a folder that tools/make_store.py wrote; `tools/peers.py install` fetches agentsview. Both
servers and the browser run under tools/sealed on a copy, one server at a time, after it has
indexed everything. A time runs from the navigation, or from the typed query, to the frame after
the answer enters the page. It is the median of the runs after one that fills the browser's cache.
agentsview's search box waits for typing to pause, so a row also times the request alone.
"""

import argparse
import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from playwright.sync_api import sync_playwright

TOOLS = Path(__file__).resolve().parents[1] / "tools"
sys.path.insert(0, str(TOOLS))

import peers  # noqa: E402

OCIN = Path(sys.executable).with_name("ocin")
PORT = 8080
# A new word each run, so that no cache answers.
WORDS = ("function", "return", "error", "value", "import", "class", "test", "file")
# Resolves with the time of the frame after `selector` first matches.
SEEN = """selector => new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error(`never saw ${selector}`)), 120000);
  const check = () => {
    if (!document.querySelector(selector)) return;
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  };
  const watcher = new MutationObserver(check);
  watcher.observe(document, {childList: true, subtree: true});
})"""
SEARCH_REQUEST = """performance.getEntriesByType("resource")
  .findLast(entry => entry.name.includes("search?")).duration"""


class Site(NamedTuple):
    address: str
    session_path: str
    search_key: str
    #: Selectors of a listed session, a hit and a message.
    row: str
    hit: str
    message: str


@contextmanager
def running(*command, output=subprocess.DEVNULL):
    with subprocess.Popen(command, stdout=output, text=True) as server:
        try:
            yield server
        finally:
            server.terminate()


@contextmanager
def ocin():
    with running(OCIN, "serve", "--no-open", output=subprocess.PIPE) as server:
        address = server.stdout.readline().strip()
        yield Site(address, "session/", "/", ".session", ".hit", ".message")


@contextmanager
def agentsview(program):
    with running(program, "serve", "--no-browser", "--no-update-check", "--port", str(PORT)) as p:
        while p.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", PORT)):
                break
            time.sleep(0.5)
        address = f"http://127.0.0.1:{PORT}/"
        selectors = (".session-name", ".palette-results mark", ".virtual-row")
        yield Site(address, "sessions/opencode/", "Control+k", *selectors)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        yield browser.new_context(viewport={"width": 1400, "height": 900})


def arrival(page, site, path, selector):
    """Open a page, and return the milliseconds until `selector` is drawn."""
    page.goto("about:blank")
    peers.settle()
    with page.add_init_script(f"window.seen = ({SEEN})({json.dumps(selector)})"):
        page.goto(site.address + path)
        return page.evaluate("window.seen")


def search(page, site, word):
    arrival(page, site, "", site.row)
    page.keyboard.press(site.search_key)
    peers.settle()
    page.evaluate(
        f"""window.seen = ({SEEN})({json.dumps(site.hit)});
        addEventListener("input", () => window.typed = performance.now(), true)"""
    )
    page.keyboard.insert_text(word)
    return page.evaluate("seen.then(time => time - typed)"), page.evaluate(SEARCH_REQUEST)


def times(site, largest, runs):
    peers.settle()
    with chromium() as context:
        page, samples = context.new_page(), []
        for run in range(runs + 1):
            listed = arrival(page, site, "", site.row)
            opened = arrival(page, site, site.session_path + largest, site.message)
            samples.append((listed, opened, *search(page, site, WORDS[run % len(WORDS)])))
    return [median(column) for column in zip(*samples[1:], strict=True)]


def scrolling(site, largest):
    """Scroll through 600 messages. Return the session's length, and the most held at once."""
    with chromium() as context:
        page, most, last = context.new_page(), 0, 0
        page.goto(site.address + site.session_path + largest)
        total = int(page.get_attribute(".message-list", "data-total"))
        while last < min(total - 1, 600):
            page.evaluate("scrollTo(0, document.body.scrollHeight)")
            page.wait_for_selector(f".message[data-place='{last + 1}']", state="attached")
            last = int(page.locator(".messages > .message").last.get_attribute("data-place"))
            most = max(most, page.locator(".message").count())
    return total, most


def measure(peer, runs):
    largest = json.loads(Path("truth.json").read_text())["largest_session"]
    with ocin() as site:
        ours, (total, most) = times(site, largest, runs), scrolling(site, largest)
    with agentsview(peer) as site:
        theirs = times(site, largest, runs)
    print("| In the browser | ocin, ms | agentsview, ms | Ratio |")
    print("| --- | ---: | ---: | ---: |")
    tasks = ("The list", "The largest session", "A search", "The search's request alone")
    for task, own, other in zip(tasks, ours, theirs, strict=True):
        print(f"| {task} | {own:.0f} | {other:.0f} | {own / other:.2f} |")
    print(f"\nScrolling a session of {total:,} messages, the page held at most {most}.")


def main():
    parser = argparse.ArgumentParser(description="Time the viewer beside agentsview's.")
    parser.add_argument("--home", type=Path, required=True, help="what make_store.py wrote")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--sealed-peer", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.sealed_peer:
        measure(args.sealed_peer, args.runs)
        return
    peer = peers.binary("agentsview")
    if not peer.exists():
        parser.error("agentsview is missing. Run: tools/peers.py install")
    with tempfile.TemporaryDirectory(prefix="viewer-") as copy:
        shutil.copytree(args.home / peers.FOLDERS["opencode"], copy / peers.FOLDERS["opencode"])
        shutil.copy(args.home / "truth.json", copy)
        again = [sys.executable, Path(__file__).resolve(), "--home", ".", "--runs", str(args.runs)]
        subprocess.run([TOOLS / "sealed", copy, *again, "--sealed-peer", peer], check=True)


if __name__ == "__main__":
    main()
