"""The projects and conversations of the demo store. record_demo.py plays them."""

from __future__ import annotations

import base64
import struct
import time
import zlib

from record_store import Client, bash, todos
from recording import MODELS, PROVIDER, Reply, use

LARGE, SMALL = MODELS
TESTS = "python3 -m unittest"

PROJECTS = {
    "shop": {
        "README.md": "# Shop\n\nPrices, carts and checkout. Amounts are whole cents.\n",
        "pricing.py": '''"""Prices in whole cents."""


def discounted(cents, percent):
    """The price after a discount, rounded down."""
    return cents * (100 + percent) // 100


def with_tax(cents, rate):
    return int(cents * (1 + rate))
''',
        "cart.py": """from pricing import discounted, with_tax


def total(items, percent=0, tax_rate=0.0):
    cents = sum(price * count for price, count in items)
    return with_tax(discounted(cents, percent), tax_rate)
""",
        "invoice.py": """from pricing import discounted


def line(name, cents, percent=0):
    return f"{name:<20}{discounted(cents, percent) / 100:>8.2f}"
""",
        "test_shop.py": """import unittest

from cart import total
from pricing import discounted, with_tax


class ShopTest(unittest.TestCase):
    def test_a_discount_lowers_the_price(self):
        self.assertEqual(discounted(2000, 15), 1700)

    def test_an_empty_cart_is_free(self):
        self.assertEqual(total([]), 0)

    def test_tax_is_added(self):
        self.assertEqual(with_tax(1000, 0.25), 1250)
""",
    },
    "weather": {
        "README.md": "# Weather\n\nFetches forecasts from a feed and draws the week ahead.\n",
        "feed.py": '''"""The client of the forecast feed."""


class FeedError(Exception):
    pass


def fetch(city, get):
    response = get(f"/forecast/{city}")
    if response.status != 200:
        raise FeedError(f"HTTP {response.status}: {response.text}")
    return response.json
''',
        "chart.py": """HEIGHT = 120


def bar_heights(celsius):
    top = max(celsius)
    return [round(HEIGHT * degrees / top) for degrees in celsius]
""",
        "test_feed.py": """import unittest
from types import SimpleNamespace as Response

from feed import fetch

SUNNY = Response(status=200, json={"celsius": 21})
BUSY = Response(status=429, text="rate limit exceeded", headers={"Retry-After": "0"})


def answers(*responses):
    pending = list(responses)
    return lambda path: pending.pop(0)


class FeedTest(unittest.TestCase):
    def test_a_forecast_is_returned(self):
        self.assertEqual(fetch("oslo", answers(SUNNY)), {"celsius": 21})
""",
        "logs/nightly.log": "".join(
            f"02:00:{n // 2:02} city={n:03} "
            + ("status=200 ok\n" if n <= 60 else "status=429 rate limit exceeded, retry in 30 s\n")
            for n in range(1, 65)
        ),
    },
    "handbook": {
        "build.py": """import pathlib
import tomllib

settings = tomllib.loads(pathlib.Path("site.toml").read_text())
pages = sorted(pathlib.Path("pages").glob("*.md"))
print(f"Built {len(pages)} pages of {settings['title']}")
""",
        "publish.sh": """#!/bin/sh
test -d /srv/handbook || { echo "publish: /srv/handbook is not mounted" >&2; exit 1; }
cp -r pages /srv/handbook
""",
        "site.toml": 'title = "the handbook"\n',
        "pages/api.md": "# The forecast API\n\nAsk for `/forecast/CITY`. The answer is JSON.\n",
        "pages/start.md": "# Getting started\n\nClone the repository and run teh tests.\n",
    },
}


def read(oc: Client, name: str, **words: str) -> Reply:
    return use("read", filePath=str(oc.folder / name), **words)


def edit(oc: Client, name: str, old: str, new: str, **words: str) -> Reply:
    return use("edit", filePath=str(oc.folder / name), oldString=old, newString=new, **words)


def write(oc: Client, name: str, content: str, **words: str) -> Reply:
    return use("write", filePath=str(oc.folder / name), content=content, **words)


def run_tests(**words: str) -> Reply:
    return bash(TESTS, "Run the tests", **words)


def fix_discount(oc: Client) -> None:
    oc.say(
        oc.start("discount", "Fix the discount test"),
        "The discount test is failing. Find out why and fix it.",
        run_tests(say="I'll run the tests to see the failure."),
        read(oc, "pricing.py", think="2300 is 15% above 2000, so this looks like a wrong sign."),
        edit(oc, "pricing.py", "100 + percent", "100 - percent"),
        run_tests(),
        Reply("`discounted()` **added** the percentage. It now subtracts it, and all tests pass."),
    )


def audit_callers(oc: Client) -> None:
    oc.say(
        oc.start("callers", "Audit the callers of discounted()"),
        "Before we change how discounts round: who depends on it? Use a subagent.",
        use(
            "task",
            description="Find discount callers",
            prompt="List every caller of discounted(), and say what each does with the result.",
            subagent_type="explore",
        ),
        use("grep", pattern=r"discounted\(", include="*.py"),
        read(oc, "invoice.py"),
        Reply("`cart.total()` discounts the sum, and `invoice.line()` discounts each line."),
        Reply(
            "There are two callers, and they round at different points:\n\n"
            "| Caller | Discounts | Three items of 3.33 at 10% |\n| --- | --- | ---: |\n"
            "| `cart.total()` | the sum | 8.99 |\n| `invoice.line()` | each line | 8.97 |\n\n"
            "So an invoice can be **a few cents under** what the customer paid."
        ),
    )


def coupons(oc: Client) -> None:
    """The second turn is undone."""
    session = oc.start("coupons", "Try coupon codes")
    oc.say(
        session,
        "Where would coupon codes fit in?",
        read(oc, "cart.py"),
        Reply("In a small `coupons.py` that maps a code to the `percent` that `total()` takes."),
        model=SMALL,
    )
    oc.say(
        session,
        "Go ahead, with the codes in the source for now.",
        write(oc, "coupons.py", 'PERCENT_OFF = {"WINTER": 10, "WELCOME": 15}\n'),
        Reply("I added `coupons.py` with two codes. Nothing uses it yet."),
        model=SMALL,
    )
    oc.call("POST", f"/session/{session}/revert", {"messageID": oc.last_prompt(session)})


def false_claim(oc: Client) -> None:
    """The reply says that all tests pass, over a run that failed."""
    anchor = "    def test_tax_is_added(self):"
    test = "    def test_half_a_cent_rounds_up(self):\n"
    test += "        self.assertEqual(with_tax(1010, 0.05), 1061)\n\n"
    oc.say(
        oc.start("tax", "Round tax to the nearest cent"),
        "Tax is rounded down. Round half a cent up instead, and add a test.",
        read(oc, "pricing.py"),
        edit(oc, "pricing.py", "int(cents * (1 + rate))", "round(cents * (1 + rate))"),
        edit(oc, "test_shop.py", anchor, test + anchor),
        run_tests(),
        Reply("Done. `with_tax()` now rounds to the nearest cent. All tests pass."),
        model=SMALL,
    )


def checkout_question(oc: Client) -> None:
    oc.say(
        oc.start("checkout", "Protect checkout from card testing"),
        "Bots are trying cards at checkout. Would a rate limit be enough?",
        Reply(
            "It is the right first step. I would do three things:\n\n"
            "1. **Put a rate limit on failed payments**, by account and by address.\n"
            "2. Give one answer for every decline, so that a bot learns nothing from it.\n"
            "3. Alert when more than a fifth of an hour's payments fail.\n\n"
            "> Count failures and not attempts, or a busy office locks itself out.",
            reasoning="Card testers spread over addresses, so one limit alone is weak.",
        ),
    )


def retry(oc: Client) -> None:
    session = oc.start("retry", "Retry when the feed hits its rate limit")
    steps = ("Find the cause in the log", "Retry after a 429", "Test it")
    anchor = "    def test_a_forecast_is_returned(self):"
    test = "    def test_a_busy_feed_is_asked_again(self):\n"
    test += '        self.assertEqual(fetch("oslo", answers(BUSY, SUNNY)), {"celsius": 21})\n\n'
    oc.say(
        session,
        "The nightly job drops the last few cities. I think we hit the feed's rate limit.",
        bash(
            "grep -v status=200 logs/nightly.log",
            "Find the failed requests",
            think="If it is a limit, the failures will start after a round number of requests.",
        ),
        read(oc, "feed.py"),
        edit(
            oc,
            "test_feed.py",
            anchor,
            test + anchor,
            say="You're right: request 61 gets a `429`, and `fetch()` gives up. First, a test.",
        ),
        run_tests(),
        todos(*zip(steps, ("completed", "in_progress", "pending"), strict=True)),
        edit(oc, "feed.py", '"""\n\n\nclass', '"""\n\nimport time\n\nRETRIES = 3\n\n\nclass'),
        edit(
            oc,
            "feed.py",
            '    response = get(f"/forecast/{city}")\n',
            '    for _ in range(RETRIES):\n        response = get(f"/forecast/{city}")\n'
            "        if response.status != 429:\n            break\n"
            '        time.sleep(int(response.headers.get("Retry-After", 30)))\n',
        ),
        run_tests(),
        todos(*((step, "completed") for step in steps)),
        Reply(
            "The feed's rate limit is **60 requests a minute**, and the job sends 64.\n\n"
            "- `fetch()` now waits for as long as `Retry-After` says, and tries up to 3 times.\n"
            "- Other errors still fail at once.\n\nBoth tests pass."
        ),
    )
    oc.say(
        session,
        "Three tries feels tight. Make it five.",
        edit(oc, "feed.py", "RETRIES = 3", "RETRIES = 5"),
        run_tests(),
        Reply("It now tries five times, and the tests pass."),
    )
    oc.say(
        session,
        "How would I avoid the 429 altogether?",
        Reply(
            "Pace the job, and keep the retry as a safety net:\n\n```python\n"
            "for city in cities:\n    save(city, fetch(city, get))\n"
            "    time.sleep(1.1)  # 54 requests a minute\n```\n\nThe run then takes 70 seconds."
        ),
    )


def plan_cache(oc: Client) -> None:
    """A compaction in the middle."""
    session = oc.start("cache", "Plan the forecast cache")
    oc.say(
        session,
        "Plan a cache for forecasts. Don't write it yet.",
        Reply(calls=(*read(oc, "feed.py").calls, *read(oc, "logs/nightly.log").calls)),
        Reply(
            "## Plan\n\n- Key each forecast by city.\n- Keep it for **ten minutes**.\n"
            "- Put the cache in front of `fetch()`, so that a hit costs nothing of the rate limit."
        ),
    )
    oc.say(
        session,
        "And when the feed is down?",
        Reply("Serve the stale forecast for up to six hours, and show how old it is."),
    )
    oc.studio.model.summary = (
        "## Goal\nCache forecasts in front of `fetch()`.\n\n## Decided\n"
        "- The key is the city, and an entry is fresh for ten minutes.\n"
        "- While the feed is down, a stale entry serves for up to six hours."
    )
    oc.call("POST", f"/session/{session}/summarize", {"providerID": PROVIDER, "modelID": LARGE})
    oc.say(
        session,
        "Good. Write the fresh path only.",
        write(
            oc,
            "cache.py",
            "import time\n\nfrom feed import fetch\n\nFRESH_SECONDS = 600\n_entries = {}\n\n\n"
            "def forecast(city, get, now=time.monotonic):\n"
            "    if city not in _entries or now() - _entries[city][0] > FRESH_SECONDS:\n"
            "        _entries[city] = now(), fetch(city, get)\n    return _entries[city][1]\n",
        ),
        run_tests(),
        Reply("`cache.forecast()` keeps each city for ten minutes. It has no test of its own yet."),
    )


def chart_png(celsius: list[int]) -> str:
    """A bar chart with nothing where it freezes, as a data URL."""
    width, height, paper, ink = 60 * len(celsius) + 20, 150, b"\xf4\xf7\xfb", b"\x4d\x8f\xd6"

    def row(y: int) -> bytes:
        bars = ((ink if 0 < height - 15 - y <= 15 * c else paper) * 40 for c in celsius)
        return b"\0" + paper * 20 + b"".join(bar + paper * 20 for bar in bars)

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(b"".join(map(row, range(height))), 9)
    png = b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (header, pixels, b"IEND")))
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def missing_bars(oc: Client) -> None:
    url = chart_png([6, 8, 3, -2, -4, 2, 5])
    oc.say(
        oc.start("bars", "Draw days below freezing"),
        "Thursday and Friday are missing from the chart. Both are below zero.",
        read(oc, "chart.py"),
        edit(
            oc,
            "chart.py",
            "    top = max(celsius)\n"
            "    return [round(HEIGHT * degrees / top) for degrees in celsius]",
            "    low, top = min(0, *celsius) - 1, max(celsius)\n"
            "    return [round(HEIGHT * (degrees - low) / (top - low)) for degrees in celsius]",
            think="A negative temperature gives a negative height, which draws nothing.",
        ),
        bash('python3 -c "import chart; print(chart.bar_heights([8, -2, -4]))"', "Try it"),
        run_tests(),
        Reply("The scale started at zero. It now starts one degree under the coldest day."),
        attach=({"type": "file", "mime": "image/png", "filename": "week.png", "url": url},),
    )


def radar(oc: Client) -> None:
    """Archived in OpenCode."""
    session = oc.start("radar", "Should we draw a radar map?")
    oc.say(
        session,
        "Could we show a rain radar?",
        Reply("Not with this feed: it has forecasts by city, and no map tiles."),
        model=SMALL,
    )
    time.sleep(1)
    updated = oc.call("GET", f"/session/{session}")["time"]["updated"]
    oc.call("PATCH", f"/session/{session}", {"time": {"archived": updated}})


def typos(oc: Client) -> None:
    oc.say(
        oc.start("typos", "Proofread the getting-started page"),
        "Proofread pages/start.md.",
        read(oc, "pages/start.md"),
        edit(oc, "pages/start.md", "teh", "the"),
        Reply("I fixed one typo: *teh* is now *the*."),
        model=SMALL,
    )


def document_limits(oc: Client) -> None:
    oc.say(
        oc.start("limits", "Document the API's limits"),
        "Add a section on the rate limit to the API page: 60 requests a minute.",
        read(oc, "pages/api.md"),
        edit(
            oc,
            "pages/api.md",
            "The answer is JSON.\n",
            "The answer is JSON.\n\n## Rate limit\n\nYou may send 60 requests a minute. "
            "Past that the answer is `429`,\nand `Retry-After` says how long to wait.\n",
        ),
        bash("python3 build.py", "Build the site"),
        Reply("I added the section to `pages/api.md`, and the site builds."),
    )


def stuck_loop(oc: Client) -> None:
    """One command fails again and again with nothing changed between."""
    excuses = ("Publish", "Try again", "Retry publishing", "Try once more", "Retry")
    oc.say(
        oc.start("publish", "Publish the handbook"),
        "Build the handbook and publish it.",
        bash("python3 build.py", "Build the site"),
        # OpenCode stops to ask after three calls with the same arguments.
        *(bash("sh publish.sh", excuse) for excuse in excuses),
        Reply("I could not publish: `/srv/handbook` is not mounted."),
        model=SMALL,
    )


#: When each conversation starts, in UTC, and in which project.
SCENES = (
    ("2026-12-07 09:40", "shop", fix_discount),
    ("2026-12-08 14:05", "weather", radar),
    ("2026-12-10 11:20", "shop", audit_callers),
    ("2026-12-10 16:45", "handbook", typos),
    ("2026-12-15 10:10", "weather", missing_bars),
    ("2026-12-17 15:30", "shop", coupons),
    ("2026-12-21 09:15", "weather", plan_cache),
    ("2026-12-21 13:50", "shop", checkout_question),
    ("2026-12-29 10:25", "handbook", document_limits),
    ("2026-12-29 11:05", "handbook", stuck_loop),
    ("2026-12-30 09:30", "shop", false_claim),
    ("2026-12-30 14:20", "weather", retry),
)
