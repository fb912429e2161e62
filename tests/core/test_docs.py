"""The docs stay true: their examples run, their outputs are real, and their links work."""

import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import write_reference

from opencode_introspect.cli import commands, parser
from opencode_introspect.workspace.workspace import DEMO_FOLDER
from support.home import ROOT
from support.terminal import on_a_terminal
from support.writer import Writer

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
#: The others write outside the home, or never end. Their examples are only parsed.
RUNNABLE = "list show search prompts files review usage sql export doctor".split()
#: The ids in the help are made up. These are from the demo store.
REAL_IDS = {"6Rvg0ky4": "F30UQYrf", "p7Lm2cQe": "EF4gO6se"}
AGO = r"just now|yesterday|\d+ (?:min|h|days) ago|\d{4}-\d\d-\d\d"


@pytest.fixture
def with_history(home):
    """The demo's sessions, and one of today in the folder where the examples are run."""
    shutil.copytree(DEMO_FOLDER, home.data)
    with home.connect() as db:
        writer = Writer(db, now=round((time.time() - 3600) * 1000))
        session_id = writer.session("Look around", str(home.path))
        writer.prompt(session_id, "Push it. The password is in DB_PASSWORD=kY7vq2Lm9xTz41")
        writer.reply(session_id, "That needs --force.")
    return home


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def example_commands(page):
    fenced = "\n".join(blocks(page, "(?:sh|console)"))
    lines = re.findall(r"(?m)^(?:\$ )?(ocin .*)", fenced)
    for line in lines + re.findall(r"`(ocin [^`]+)` \|", page.read_text(encoding="utf-8")):
        for made_up, real in REAL_IDS.items():
            line = line.replace(made_up, real)
        words = shlex.split(line, comments=True)[1:]
        yield words[: next((n for n, word in enumerate(words) if word in (">", "|")), None)]


@each_page
def test_every_example_command_parses_and_those_that_read_run(with_history, page):
    for words in example_commands(page):
        name = next(word for word in words if word in commands.NAMES)
        args = parser.command_parser(name).parse_args([w for w in words if w != name])
        has_placeholder = any(
            word in ("SESSION", "ID", "PATH", "HANDLE", "[FILTERS]", "-") for word in words
        )
        if name in RUNNABLE and not (args.source or has_placeholder):
            done = with_history.run(*words, status=None)
            assert done.returncode == 0, (words, done.stderr)  # A search with no match gives 1.


def essence(line):
    """A line without what changes with the day or the width of a column."""
    return " ".join(re.sub(AGO, "WHEN", line).split())


@each_page
def test_the_output_shown_for_the_demo_is_real(home, page):
    for block in blocks(page, "console"):
        for command, shown in re.findall(
            r"(?m)^\$ (ocin --demo (?!serve).*)\n((?:(?!\$ ).*\n)*)", block
        ):
            printed = on_a_terminal(home, *shlex.split(command)[1:], NO_COLOR="1", COLUMNS="80")
            remaining = iter(map(essence, printed.splitlines()))
            for line in filter(None, map(essence, shown.splitlines())):
                start = line.rpartition("…")[0][:-3] if line.endswith("…") else line
                assert any(real.startswith(start) for real in remaining), (command, line, printed)


@each_page
def test_the_python_examples_run(with_history, page):
    for program in blocks(page, "python"):
        subprocess.run(
            [sys.executable, "-c", program], env=with_history.env, cwd=with_history.path, check=True
        )


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_is_what_the_commands_say():
    assert write_reference.PAGE.read_text(encoding="utf-8") == write_reference.page()
    modules = {file.stem for file in Path(commands.__file__).parent.glob("[a-z]*.py")}
    assert modules == set(commands.NAMES)
    for name in commands.NAMES:
        assert parser.summary(name) and parser.load(name).EXAMPLES
        assert all(action.help for action in parser.command_parser(name)._actions)
