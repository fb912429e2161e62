"""Each view of the demo store, used in a real browser."""

import re
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

RETRY, FALSE_CLAIM = "Retry when the feed hits its rate limit", "Round tax to the nearest cent"
CLIPBOARD = ["clipboard-read", "clipboard-write"]


def open_session(page, demo, title):
    page.goto(demo)
    page.get_by_role("link", name=title).click()
    expect(page.locator("h1")).to_contain_text(title)


def test_sessions_are_listed_by_day_and_project_with_their_marks(page, demo):
    page.goto(demo)
    rows = page.locator(".session")
    expect(rows).to_have_count(17)
    expect(page.locator(".day").first).to_have_text("Wednesday, 30 December 2026")
    expect(rows.filter(has_text=FALSE_CLAIM)).to_contain_text("claimed success over failure")
    expect(rows.filter(has_text="radar")).to_contain_text("archived")
    expect(page.locator("li:has-text('Audit the') + li .depth-1")).to_contain_text("Find discount")

    page.get_by_role("navigation", name="Projects").get_by_text("handbook").click()
    expect(rows).to_have_count(3)
    page.get_by_role("link", name="Needs a look").click()
    expect(rows).to_have_text([re.compile("Publish the handbook.*stuck loop", re.S)])
    page.go_back()
    expect(rows).to_have_count(3)
    page.get_by_label("Model").fill("nothing")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Try without the filters").click()
    expect(rows).to_have_count(17)
    page.goto(demo + "?limit=2")
    page.get_by_text("Show more").click()
    expect(rows).to_have_count(17)


def test_typing_searches_and_a_hit_opens_unfolded_at_its_place(page, demo):
    page.goto(demo)
    page.keyboard.press("/")
    page.keyboard.type("City=063 status")
    expect(page.locator(".hit mark")).to_have_text(["city=063 status"] * 2)
    page.locator(".hit").first.click()
    page.wait_for_url("**/session/**")  # The page's scripts have then run.
    expect(page.locator(".tool.focus[open] .output")).to_be_in_viewport()
    assert page.evaluate("[...CSS.highlights.get('match')].map(String)") == ["city=063 status"]

    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("City=063 status")
    page.get_by_label("Where to look").select_option("prompt")
    expect(page.get_by_role("heading", name="No match")).to_be_visible()
    page.go_back()
    expect(page.locator("h1")).to_contain_text("Sessions")


def test_a_half_typed_pattern_is_explained_and_typing_goes_on(page, demo):
    page.goto(demo + "search?mode=regex")
    page.get_by_role("searchbox").fill("HTTP (4")
    expect(page.get_by_role("alert")).to_contain_text("regular expression")
    assert all("400" in fault for fault in page.faults)
    page.faults.clear()
    page.get_by_role("searchbox").fill(r"HTTP (4\d\d)")
    expect(page.locator(".hit mark")).to_have_text(["HTTP 429"])


def test_the_keyboard_reaches_a_session_and_unfolds_a_call(page, demo):
    page.goto(demo)
    for key in ("j", "j", "k", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_contain_text(RETRY)
    expect(page.locator("#review")).to_be_visible()
    for key in ("j", "j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("city=061 status=429")).to_be_visible()
    page.keyboard.press("n")
    page.keyboard.press("n")
    expect(page.get_by_text("Make it five.").last).to_be_in_viewport()


def test_a_transcript_has_diffs_failures_code_and_an_outline(page, demo):
    open_session(page, demo, RETRY)
    expect(page.locator(".tool.failed[open]")).to_contain_text("FAILED (errors=1)")
    expect(page.locator(".diff .added b").last).to_have_text("5")
    expect(page.locator(".prose .code .k").first).to_have_text("for")
    expect(page.locator("#context a")).to_have_count(14)

    page.locator(".outline a").last.click()
    expect(page.get_by_text("Pace the job")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("h1")).to_be_in_viewport()
    page.get_by_label("Hide tool calls").check()
    expect(page.locator(".tool:visible")).to_have_count(0)


def test_the_resume_command_is_copied_and_an_export_is_saved(page, demo):
    page.context.grant_permissions(CLIPBOARD)
    open_session(page, demo, RETRY)
    page.get_by_text("Copy resume command").click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert re.fullmatch(r"cd /home/dev/code/weather && opencode --session ses_\w+", copied)
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as saved:
        page.get_by_role("link", name="Markdown").click()
    assert saved.value.suggested_filename == copied.split()[-1] + ".md"
    assert "Pace the job" in Path(saved.value.path()).read_text(encoding="utf-8")


def test_findings_subagents_images_undos_and_compactions_show_in_place(page, demo):
    open_session(page, demo, FALSE_CLAIM)
    claim = page.locator(".message", has=page.locator(".prose", has_text="All tests pass"))
    expect(claim.locator(".finding.error")).to_be_visible()
    open_session(page, demo, "Audit the callers")
    page.locator(".subagent > summary").click()
    expect(page.locator(".subagent")).to_contain_text("discounts each line")
    open_session(page, demo, "below freezing")
    expect(page.locator("figure img")).to_have_js_property("naturalWidth", 440)
    open_session(page, demo, "coupon codes")
    expect(page.locator(".prompt.reverted")).to_contain_text("Go ahead")
    open_session(page, demo, "forecast cache")
    expect(page.locator(".compaction").last).to_contain_text("fresh for ten minutes")


def test_a_bar_of_the_usage_chart_leads_to_its_sessions(page, demo, home):
    page.goto(demo + "usage")
    total = home.json("--demo", "usage")["total"]["cost"]
    expect(page.locator(".tiles dd").first).to_have_text(f"${total:.2f}")
    page.locator(".cost [data-tip^='2026-12-21']").click()
    expect(page.locator(".share .title")).to_contain_text(["forecast cache", "card testing"])
    expect(page.locator(".share")).to_have_count(2)
    page.goto(demo + "usage?by=week&until=2026-12-29")
    page.locator(".cost [data-tip^='2026-12-28']").click()
    expect(page.locator(".share .title")).to_have_text(
        [re.compile("Document"), re.compile("Publish")]
    )


def test_a_file_has_its_history_across_sessions(page, demo):
    page.goto(demo + "files")
    page.get_by_role("link", name="pricing.py").first.click()
    expect(page.locator(".origin")).to_have_text([FALSE_CLAIM, "Fix the discount test"])
    expect(page.locator(".diff .added").last).to_contain_text("100 - percent")
    page.locator(".origin").first.click()
    expect(page.locator(".message.focus")).to_contain_text("round(cents")


def test_after_a_wipe_sessions_are_gone_and_health_has_the_command(page, home, serve):
    page.context.grant_permissions(CLIPBOARD)
    home.unpack("1.19.6").run("sync")
    home.wipe_database()
    home.with_empty_database()
    page.goto(serve())
    expect(page.locator(".session").first).to_contain_text("gone")
    page.locator(".session").first.click()
    expect(page.locator(".heading")).to_contain_text("ocin restore")
    page.get_by_role("link", name="Health").click()
    page.wait_for_url("**/health")  # Until the page has loaded, its buttons do nothing.
    page.locator(".problem", has_text="ocin recover").get_by_role("button").first.click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()").startswith("ocin recover")


def test_an_empty_store_says_what_to_expect(page, home, serve):
    home.with_empty_database()
    address = serve()
    for path in ("", "?look=1", "search", "search?q=a", "usage", "usage/sessions", "files"):
        page.goto(address + path)
        expect(page.locator(".empty h2")).to_be_visible()


def test_the_chosen_theme_lasts(page, demo):
    page.goto(demo)
    page.get_by_label("Switch between light and dark").click()
    page.get_by_role("link", name="Usage").click()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_every_view_is_accessible_and_fits_the_window(page, demo, home, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    wanted = ("Retry", "Round", "Audit", "Draw", "Try", "Plan")
    sessions = home.sessions("--demo").values()
    paths = [f"session/{s['id']}" for s in sessions if s["title"].startswith(wanted)]
    paths += ["", "search?q=rate+limit", "usage", "usage/sessions", "files", "files?path=feed.py"]
    for path in [*paths, "health"]:
        page.goto(demo + path)
        if path.startswith("session/"):
            expect(page.locator("#review")).to_be_attached()
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        violations = Axe().run(page).response["violations"]
        serious = [v for v in violations if v["impact"] in ("serious", "critical")]
        assert not [(v["id"], [n["html"] for n in v["nodes"]]) for v in serious], path
