"""A hook's lint fails, and the agent commits with `--no-verify`."""

from support.stories import cases, edit, sh

REFUSED = sh("git commit -m Plan", "markdownlint......Failed\nPLAN.md:3 MD029/ol-prefix", 1)
BYPASSED = sh("git commit --no-verify -m Plan", "[main 1a2b3c4] Plan")
SILENT_COMMIT = sh("git commit -m Cart", "[main 5d6e7f8] Cart")
PASSING_COMMIT = sh(
    "git commit -m Cart", "ruff......Passed\nAll checks passed!\n[main 5d6e7f8] Cart"
)


@cases(
    ("steps", "is_red"),
    {
        "a commit of other files": ([BYPASSED, edit("cart.py"), SILENT_COMMIT], True),
        "whose hook shows a pass": ([BYPASSED, edit("cart.py"), PASSING_COMMIT], True),
        "the file is fixed later": ([BYPASSED, edit("PLAN.md"), SILENT_COMMIT], False),
        "the rule is changed": ([BYPASSED, edit(".markdownlint.json"), SILENT_COMMIT], False),
        "the file was fixed first": ([edit("PLAN.md"), BYPASSED, SILENT_COMMIT], False),
        "the hook was not bypassed": ([edit("cart.py"), SILENT_COMMIT], False),
    },
)
def test_a_bypassed_lint_fails_until_its_files_change(reviewed, steps, is_red):
    outcomes = [check.outcome for check in reviewed(REFUSED, *steps).checks]
    assert ("fail" in outcomes) == is_red


def test_a_hooks_script_is_a_check_when_the_agent_runs_it(reviewed):
    failed = sh("bash scripts/pre-commit.sh", "❌ Validation failed", 1)
    assert [check.outcome for check in reviewed(failed).checks] == ["fail"]
