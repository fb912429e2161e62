"""Which files are generated, and which edits need a check."""

import difflib

import pytest

from opencode_introspect.review.diffs import changes_behaviour, removed_and_added
from opencode_introspect.review.file_kinds import is_generated


def diff(before, after):
    return "\n".join(difflib.unified_diff(before.split("\n"), after.split("\n"), lineterm=""))


@pytest.mark.parametrize(
    "path",
    """build/app.js out .next/server src/__pycache__ src/api.gen.ts src/app.min.js src/app.log
    .pytest_cache package-lock.json src/Shop/obj web/coverage/** shop_pb2.py""".split(),
)
def test_build_output_is_generated(path):
    assert is_generated(path)


@pytest.mark.parametrize(
    "path",
    """src/cache.py output_files.py lib/min_heap.ts src/cache app/src/log/format.go build.rs
    /trees/fix-build-order/main.go""".split(),
)
def test_code_with_such_a_name_is_not(path):
    assert not is_generated(path)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "if x:\n    a()\n    b()", "if x:\n    a()\nb()"),
        ("a.py", 'q = """SELECT a"""', 'q = """DELETE b"""'),
        ("a.py", 'run(\n    f"""SELECT a"""\n)', 'run(\n    f"""DELETE b"""\n)'),
        ("a.py", 's.split(" ")', 's.split("")'),
        ("a.ts", "  #count = 0;", "  #count = 1;"),
    ],
)
def test_a_small_edit_changes_behaviour(path, before, after):
    assert changes_behaviour(path, diff(before, after))


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "if x:\n  a()\nb()", "if x:\n    a()\nb()"),
        ("a.py", 'def f():\n    """Old."""', 'def f():\n    """New."""'),
        ("a.py", 'f(a, "b c")', 'f(\n    a, "b c"\n)'),
        ("a.py", "#old\nf()", "#new\nf()  # why"),
        ("a.ts", "if (x) {\n  a();\n}", "if (x) {\na();\n}"),
    ],
)
def test_comments_and_layout_do_not(path, before, after):
    assert not changes_behaviour(path, diff(before, after))


def test_a_removed_comment_is_not_taken_for_the_header():
    assert removed_and_added(diff("-- why\nf()", "f()")) == (["-- why"], [])
