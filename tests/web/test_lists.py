"""The lists and charts lead to exactly what they count, and say plainly what they show."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.home import ROOT, Home
from support.systems import posix_only
from support.writer import Writer, tool

DAY_MS = 86_400_000
PRICED = {"providerID": "openai", "modelID": "gpt-5"}
MILLION_TOKENS = {"input": 10**6, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}


def spend(writer, directory, title="A session", parent=None, **call):
    session = writer.session(title, directory, parent_id=parent)
    writer.prompt(session, "Go.")
    writer.reply(session, "Done.", **call)
    return session


@pytest.fixture
def lookalikes(writer):
    """Projects and models whose names hold each other, with an estimate and a subagent."""
    parent = spend(writer, "/work/shop", cost=1, **PRICED)
    spend(writer, "/work/shop/api", parent=parent, cost=2, **PRICED | {"modelID": "gpt-5-mini"})
    spend(writer, "/work/shop", cost=0, tokens=MILLION_TOKENS, **PRICED)
    spend(writer, "/work/shop-secret", cost=4, **PRICED | {"modelID": "gpt-5-mini"})
    spend(writer, "/play/shop", cost=8)
    spend(writer, "/work", cost=16, providerID=None, modelID=None)


def test_each_bar_opens_exactly_what_it_summed_also_on_a_phone(page, serve, lookalikes):
    address = serve()
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(address + "usage")
    expect(page.locator(".share", has_text="work/shop").get_by_text("estimated")).to_be_visible()
    sums = page.locator(".share .spent").all_inner_texts()
    assert len(sums) == 9
    for n, summed in enumerate(sums):
        page.goto(address + "usage")
        page.locator(".share").nth(n).click()
        expect(page.locator("h1")).to_have_text(f"Usage by session {summed}")
        rows = " ".join(page.locator(".share .spent").all_inner_texts())
        assert dollars(rows) == pytest.approx(dollars(summed))


def dollars(text):
    return sum(map(float, re.findall(r"\$([\d.]+)", text)))


def test_the_sidebar_tells_projects_apart_and_counts_what_it_opens(page, serve, lookalikes):
    page.goto(serve())
    counts = {"work": 1, "play/shop": 1, "shop-secret": 1, "work/shop": 2, "api": 1}
    links = page.get_by_role("navigation", name="Projects").get_by_role("link")
    expect(links).to_have_text(["All 6", *(f"{name} {n}" for name, n in counts.items())])
    for n, (name, count) in enumerate(counts.items(), 1):
        links.nth(n).click()
        expect(page.locator(".session .project")).to_have_text([name] * count)
        expect(page.locator("h1")).to_have_text(f"Sessions {count}")


def test_a_row_of_another_day_than_its_heading_names_its_day(page, serve, writer):
    parent = spend(writer, "/work/shop")
    spend(writer, "/work/shop", parent=parent)
    writer.now += 2 * DAY_MS
    writer.prompt(parent, "Go on.")
    page.goto(serve())
    expect(page.locator(".day")).to_have_text("Wednesday, 23 September 2026")
    expect(page.locator(".session > :last-child")).to_have_text(["14:13", "21 Sep"])


def test_sessions_from_elsewhere_are_marked_and_machines_can_be_chosen(page, serve, home, writer):
    spend(writer, "/work/shop", "Made here")
    home.env["OCIN_MACHINE"] = "desktop"
    address = serve()
    page.goto(address)
    expect(page.get_by_label("Machine")).to_have_count(0)

    laptop = Home(home.path.parent / "laptop").with_empty_database()
    with laptop.connect() as db:
        spend(Writer(db, seed=1), "/work/shop", "Made there")
    laptop.run("backup", laptop.path / "backups", env={"OCIN_MACHINE": "laptop"})
    home.run("sync", laptop.path / "backups")
    for path, rows in (("search?q=Done", ".found"), ("", ".session")):
        page.goto(address + path)
        expect(page.locator(rows)).to_have_count(2)
        page.get_by_label("Machine").select_option("laptop")
        expect(page.locator(rows)).to_have_text([re.compile("Made there")])
    expect(page.locator(".session .badge")).to_have_text("on laptop")
    page.locator(".session").click()
    expect(page.locator(".heading .notice")).to_contain_text("From the machine laptop")
    expect(page.locator(".heading")).not_to_contain_text("gone", ignore_case=True)


def test_last_month_is_one_click_away(page, serve, writer):
    first = datetime.now(UTC).replace(day=1, hour=0, minute=30)
    last_month = first - timedelta(hours=1)
    earlier = last_month.replace(day=1) - timedelta(days=1)
    for cost, time in ((1, earlier), (2, last_month), (4, first)):
        writer.now = int(time.timestamp() * 1000)
        spend(writer, "/work/shop", cost=cost)
    page.goto(serve() + "usage")
    page.get_by_role("link", name="Last month").click()
    expect(page.locator(".tiles dd").first).to_have_text("$2.00")


@posix_only
def test_pages_and_exports_name_the_time_zone(page, serve, home, writer):
    session = spend(writer, "/work/shop")
    home.env["TZ"] = "IST-5:30"
    address = serve()
    for path in ("", "usage", "files", "health", "search", f"session/{session}"):
        page.goto(address + path)
        expect(page.locator("footer")).to_contain_text("IST, UTC+05:30")
    for kind in ("html", "markdown"):
        assert "19:43 (IST, UTC+05:30)" in home.run("export", "--format", kind).stdout


def test_a_file_is_found_in_all_projects_with_its_whole_prompt(page, serve, writer):
    wish = "Rewrite it. " * 40 + "\nAnd end with a walnut."
    for project in (Path.cwd(), ROOT / "elsewhere"):  # The server starts in the first.
        session = writer.session(directory=str(project))
        writer.prompt(session, wish)
        writer.reply(session, tool("write", {"filePath": f"{project}/README.md", "content": "a"}))
    page.goto(serve() + "files")
    for typed in ("README.md", " README.md ", "readme.MD", "readm"):
        page.get_by_label("Path").fill(typed)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator(".changes > li")).to_have_count(2)
    expect(page.locator(".asked").first).to_contain_text("…")
    page.get_by_text("Show the rest").first.click()
    expect(page.locator(".asked").first).to_have_text(wish)


def test_with_no_data_a_page_says_what_to_do_until_there_is_some(page, serve, home):
    address = serve()
    for path in ("search?q=a", "usage", "files", "session/latest", ""):
        page.goto(address + path)
        expect(page.locator("h1")).to_have_text("No history found")
    expect(page.locator(".copyable code")).to_contain_text(["--demo", "ocin sync", "--source"])
    home.data.mkdir(parents=True)  # As a wipe leaves it.
    page.locator("main").get_by_role("link", name="Health").click()
    expect(page.locator(".problem").first).to_contain_text("is missing")

    home.unpack("1.19.6")
    page.goto(address)
    expect(page.locator(".session").first).to_be_visible()


def test_an_export_says_how_many_secrets_it_masked(page, serve, writer):
    session = writer.session()
    writer.prompt(session, "Use postgres://shop:k3Jx9vQ2mZ@db.invalid/shop for it.")
    page.goto(f"{serve()}session/{session}")
    for name in ("Markdown", "HTML page", "JSON lines"):
        page.get_by_text("Export", exact=True).click()
        with page.expect_download() as saved:
            page.get_by_role("link", name=name).click()
        if name == "JSON lines":
            expect(page.get_by_role("status")).to_have_text("Saved. Secrets are not masked.")
        else:
            expect(page.get_by_role("status")).to_have_text("Saved. 1 secret masked.")
            assert "1 secret masked." in Path(saved.value.path()).read_text(encoding="utf-8")


def test_the_daily_questions_each_have_a_view(page, serve, writer):
    spend(writer, "/work/shop", "Cheap and done")
    stopped = writer.session("Stopped <b>early</b>", "/work/weather")
    writer.prompt(stopped, "Cache the feed")
    writer.reply(stopped, "With Redis", error={"name": "MessageAbortedError"}, cost=3)
    writer.prompt(stopped, "No, use a <i>file</i>")
    writer.reply(stopped, tool("write", {"filePath": "cache.py", "content": "x = 1\n"}))
    spend(writer, "/work/shop", "The latest")
    page.goto(serve())
    titles = page.locator(".session .title")

    page.get_by_label("Sort by").select_option("cost")
    expect(titles.first).to_have_text("Stopped <b>early</b>")
    page.get_by_role("link", name="Unfinished").click()
    expect(titles).to_have_text(["Stopped <b>early</b>"])
    expect(page.locator(".session .badge").first).to_have_text("cut off")

    page.get_by_label("Show what each did").check()
    expect(page.locator("h2.day")).to_have_text(["weather · 1 session · $3.01"])
    expect(page.locator(".work")).to_contain_text("cache.py")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    page.get_by_role("link", name="Prompts").click()
    expect(page.locator(".hit")).to_have_count(4)
    page.get_by_role("link", name="After an interruption, undo or refusal").click()
    expect(page.locator(".hit")).to_have_count(1)
    page.locator(".hit").click()
    expect(page.locator(".focus")).to_contain_text("No, use a <i>file</i>")
