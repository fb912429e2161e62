"""A long review of all sessions shows its results as they come."""

import io
import sys

import pyte
import pytest

from opencode_introspect import History
from opencode_introspect.cli.main import main
from opencode_introspect.masked_history import MaskedHistory
from opencode_introspect.review import cache
from support.writer import bash

PASSWORD = "vK7pq2LmX9zr4Tw"


class Screen(io.StringIO):
    def isatty(self):
        return True

    def lines_shown(self):
        screen = pyte.Screen(80, 24)
        pyte.Stream(screen).feed(self.getvalue().replace("\n", "\r\n"))
        return [line.rstrip() for line in screen.display if line.strip()]


@pytest.fixture(autouse=True)
def three_flagged_sessions(writer, monkeypatch):
    monkeypatch.setattr(cache, "_SECONDS_BETWEEN_SAVES", 0)
    for _ in range(3):
        session = writer.session()
        writer.prompt(session, "Fix the test.")
        writer.reply(session, bash(f"DB_PASSWORD={PASSWORD} pytest", "1 failed", exit=1))
        writer.reply(session, f"All tests pass with DB_PASSWORD={PASSWORD}.")


def test_the_library_passes_on_the_results_so_far():
    steps = []
    with History.open() as history:
        overview = history.review_all(on_partial=steps.append)

    assert [(step.flagged, step.waiting) for step in steps] == [(1, 2), (2, 1)]
    assert (overview.flagged, overview.waiting) == (3, 0)
    assert PASSWORD in repr(steps)


def test_the_results_so_far_are_masked_like_any_other():
    steps = []
    with MaskedHistory.open() as history:
        history.review_all(on_partial=steps.append)

    assert len(steps) == 2
    assert PASSWORD not in repr(steps)


def test_a_terminal_shows_a_growing_table_and_ends_with_only_the_whole_one(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)

    def review():
        screen = Screen()
        monkeypatch.setattr(sys, "stdout", screen)
        monkeypatch.setattr(sys, "stderr", screen)
        assert main(["review"]) == 0
        return screen

    first, again = review(), review()

    assert first.getvalue().count("WORST FINDING") == 3
    assert again.getvalue().count("WORST FINDING") == 1
    assert first.lines_shown() == again.lines_shown()
