"""The viewer's answers to which model did best, what keeps failing, and why it was expensive."""

from playwright.sync_api import expect

from support.writer import bash, tool


def test_a_session_leads_from_the_comparison_to_its_main_expense(page, demo):
    page.goto(demo + "review")
    row = page.get_by_role("row").filter(has_text="Fix the discount test")
    expect(row).to_contain_text("1 pass")
    row.get_by_role("link").click()
    expect(page.locator("#expenses p").first).to_contain_text("tokens")


def test_a_cause_of_failures_leads_to_the_call(page, demo):
    page.goto(demo + "review?project=shop")
    page.get_by_role("link", name="Failures").click()
    page.locator(".figures a").first.click()
    expect(page.locator(".tool.focus")).to_contain_text("unittest")


def test_session_text_stays_text_on_the_pages_of_the_daily_questions(page, serve, writer):
    markup = '"><img src=x onerror=alert(1)>'
    session = writer.session(markup)
    writer.prompt(session, markup)
    refusal = "The user rejected permission to use this specific tool call with the following "
    refused = tool(markup, {}, error=f"{refusal}feedback: {markup}")
    failed = bash(markup, f"error: {markup}", exit=1)
    writer.reply(session, refused, failed, markup, variant=markup)
    address = serve()
    for path in ("?detail=1", "?unfinished=1", "prompts?corrections=1", "review", "review/errors"):
        page.goto(address + path)
        expect(page.locator("main")).to_contain_text(markup)
        expect(page.locator("main img")).to_have_count(0)
