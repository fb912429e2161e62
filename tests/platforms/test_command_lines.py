"""The commands that ocin prints are right in the user's shell."""

import json
import os
import sys

import pytest

from opencode_introspect.support import command_lines

SHOW = "import json, os, sys; print(json.dumps([os.getcwd(), os.getenv('PLACE'), *sys.argv[1:]]))"


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("--source", "--source"),
        ("C:/code/shop", "C:/code/shop"),
        (r"C:\code\shop", r'"C:\code\shop"'),
        ("C:/Tom's shop & co", '"C:/Tom\'s shop & co"'),
        ("C:\\my shop\\", '"C:\\my shop/"'),
        ("a,b", '"a,b"'),  # PowerShell would make a list of it.
        ("@shop", '"@shop"'),
        ("C:/$(calc)'s", "'C:/$(calc)''s'"),
        ("C:/$(calc) & calc", "PATH"),
        ('/tmp/" & calc', "PATH"),
        ("/tmp/\u201d; calc", "'/tmp/\u201d; calc'"),
        ("/tmp/a\ncalc", "PATH"),
    ],
)
def test_a_word_for_windows_runs_nothing_in_cmd_or_powershell(word, quoted):
    assert command_lines.quote(word, windows=True) == quoted


def test_the_shell_passes_quoted_words_on_unchanged(home, shell, shop):
    (script := home.path / "show.py").write_text(SHOW)
    words = [str(shop), "a^b", "(x) | y", "50%", "a;b=c", "~", "#1"]
    line = command_lines.in_folder(
        str(shop),
        {"PLACE": str(shop)},
        [sys.executable, str(script), *words],
        "cmd" if os.name == "nt" else "posix",
    )
    assert json.loads(shell(line)) == [str(shop), str(shop), *words]


def test_powershell_gets_no_double_ampersand():
    words = ["claude", "--resume", "5f0c"]
    assert command_lines.in_folder("C:/Tom's [1]", {"A": "$b"}, words, "powershell") == (
        "cd -LiteralPath 'C:/Tom''s [1]'; $env:A = '$b'; claude --resume 5f0c"
    )
