"""A Markdown table's heading says which of its cells are secrets."""

import json

import pytest

from opencode_introspect import Masker

KEY = "q7Rk2ZpX9vLm4TnB8wYc3HdF6sJg1AeU"


@pytest.mark.parametrize("password", ["tiger", "123456", "postgres", "a\\|b7!", "plum otter kite"])
def test_only_the_passwords_of_a_table_of_accounts_are_masked(password):
    table = "| User | Password | Role |\n|---|---|---|\n| ann | {} | owner |\n| bob | {} | guest |"
    label = "[redacted password]"
    assert Masker().mask(table.format(password, "Maple77")) == table.format(label, label)


def test_a_table_ends_at_the_first_line_that_is_no_row():
    text = "| User | Password |\n|---|---|\n| ann | Maple77 |\n\n| bob | engineer |"
    assert json.loads(Masker().mask(json.dumps(text))).endswith("]" + text.split("Maple77")[1])


def test_a_key_under_its_heading_is_masked():
    assert KEY not in Masker().mask(f"| Service | API key |\n|---|---|\n| mail | {KEY} |")


@pytest.mark.parametrize(
    ("headings", "row"),
    [
        ("Suite | Pass | Fail", "cart | 1204 | 3"),
        ("Suite | Pass | Fail", "cart | 12/15 | 3"),
        ("Route | Requires password | Note", "/admin | always | none"),
        ("Method | Password | Note", "ssh | Required | none"),
        ("Method | Password | Note", "ssh | ✅ | none"),
        ("Method | Password | Note", "ssh | Always | none"),
        ("User | Password | Note", "ann | Generated | none"),
        ("User | Password | Note", "ann | N/A | none"),
        ("User | Password | Note", "ann | `$DB_PASSWORD` | none"),
        ("User | Password | Note", "ann | Set on first login | none"),
        ("User | Password policy | Note", "ann | strict12 | none"),
        ("Model | Token | Note", "small | 128000 | none"),
        ("Secret | Used by | Note", "`DEPLOY_HOST` | ci | none"),
    ],
)
def test_a_table_that_only_describes_passwords_is_left_alone(headings, row):
    table = f"| {headings} |\n|---|---|---|\n| {row} |"
    assert Masker().mask(table) == table
