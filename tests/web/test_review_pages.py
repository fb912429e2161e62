"""The viewer's answers to which model did best, what keeps failing, and why it was expensive."""

from playwright.sync_api import expect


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
