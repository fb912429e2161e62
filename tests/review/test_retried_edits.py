"""An edit that is refused until the file is read."""

from support.stories import export, read, review
from support.writer import tool

REFUSED = tool(
    "edit",
    {"filePath": "cart.py", "oldString": "a", "newString": "b"},
    error="File has been modified since read. Read it again before writing to it.",
)


def codes(folder, *steps):
    return {finding.code for finding in review(folder, export(*steps)).findings}


def test_ignoring_the_advice_is_a_loop(tmp_path):
    assert "stuck-loop" in codes(tmp_path, REFUSED, REFUSED, REFUSED)


def test_reading_the_file_is_an_attempt_at_a_fix(tmp_path):
    steps = (REFUSED, read("cart.py"), REFUSED, read("cart.py"), REFUSED)
    assert "stuck-loop" not in codes(tmp_path, *steps)
