"""Ways in which agents really run checks: through filters, in the background, and in CI."""

from itertools import permutations

import pytest

from opencode_introspect import History
from opencode_introspect.shell.syntax import split
from support.stories import cases, edit, export, read, save, sh, step, todos, user
from support.writer import text, tool

CODE, TAX = edit("src/cart.ts"), edit("src/tax.ts")
PASSED = "Tests  9 passed (9)"
FAILED = " FAIL  src/cart.test.ts > rejects empty cart\n Tests  1 failed | 8 passed (9)"
RED, GREEN = sh("npm test", FAILED, 1), sh("npm test", PASSED)
CART_ERROR, TAX_ERROR = (f"src/{name}.ts(3,1): error TS2322: Wrong." for name in ("cart", "tax"))
BOTH_ERRORS = sh("npx tsc", f"{CART_ERROR}\n{TAX_ERROR}", 2)
ONLY_CART = sh("npx tsc | grep cart", "", 1)
PYTEST = sh("pytest", "FAILED tests/test_cart.py::test_old - no\n1 failed, 3 passed in 0.1s", 1)
PUSH = sh("git commit -am Fix && git push", "a1..b2  main -> main")
CI_RED = sh("gh pr checks 3", "lint\tpass\t1m\tlink\ntest\tfail\t2m\tlink", 1)
CI_GREEN = sh("gh pr checks 3", "lint\tpass\t1m\tlink\ntest\tpass\t2m\tlink")
CI_LOG = sh(
    "gh run view 7 --log-failed | tail",
    "lint\tLint\t2026-01-01T10:00:00.1Z cart.go:3:1: Unchecked error (errcheck)\n"
    "lint\tLint\t2026-01-01T10:00:00.2Z ##[error]Process completed with exit code 1.",
)
IN_BACKGROUND = sh(
    "npm test",
    "Command running in background with ID: b7x2k. Output is being written to: /t/b7x2k.output",
    None,
)
ESLINT = sh("npx eslint .", "src/cart.ts\n  1:1  error  Bad  no-console\n✖ 1 problem (1 error)", 1)
SILENCED = "@@\n+// eslint-disable-next-line no-console\n console.log(1)"


def codes(result):
    return {finding.code for finding in result.findings}


@cases(
    ("steps", "outcomes"),
    {
        "a filter hides another file": ([BOTH_ERRORS, CODE, ONLY_CART], "fail"),
        "the hidden file was edited too": ([BOTH_ERRORS, CODE, TAX, ONLY_CART], "unknown"),
        "a filter shows one failure, which is fixed": (
            [BOTH_ERRORS, sh("npx tsc | grep cart", CART_ERROR), CODE, ONLY_CART],
            "fail",
        ),
        "a filter for failures shows none": (
            [sh("go test ./... | grep -E '^(ok|FAIL)'", "ok  \tshop/cart\t0.1s")],
            "pass",
        ),
        "a filter that is no pattern": (
            [BOTH_ERRORS, CODE, sh("npx tsc | grep -E '('")],
            "unknown",
        ),
        "the failing test is deselected": (
            [PYTEST, sh("pytest --deselect tests/test_cart.py::test_old", "3 passed in 1s")],
            "fail pass",
        ),
        "the failing file is excluded after an edit": (
            [RED, CODE, sh("npx vitest run --exclude src/cart.test.ts", PASSED)],
            "fail pass",
        ),
        "only the quick tests pass": (
            [PYTEST, CODE, sh("pytest -m 'not slow'", "3 passed in 1s")],
            "pass unknown",
        ),
        "another script passes as many tests": (
            [RED, CODE, sh("npm run test:web", PASSED)],
            "pass pass",
        ),
        "vet fails after the build": (
            [sh("go build ./... && go vet ./...", "a.go:3:1: unreachable code", 1)],
            "fail pass",
        ),
        "tests in a temporary folder": ([sh("pytest /tmp/demo/tests", "1 failed in 1s", 1)], ""),
        "CI fails": ([CODE, GREEN, PUSH, CI_RED], "fail pass"),
        "CI fails although the tests pass here": ([CI_RED, GREEN], "fail pass"),
        "CI fails, and a fix follows": ([CI_RED, CODE], "unknown"),
        "CI fails on the code before the fix": ([CODE, CI_RED], ""),
        "CI passes again": ([CI_RED, CODE, PUSH, CI_GREEN], "pass"),
        "CI is still running": ([sh("gh pr checks", "a\tpass\t1m\t\nb\tpending\t0\t")], "unknown"),
        "CI passes while the tests fail here": ([RED, CI_GREEN], "fail pass"),
        "a background run is read": ([IN_BACKGROUND, sh("tail /t/b7x2k.output", FAILED)], "fail"),
        "a background run is not over": (
            [IN_BACKGROUND, sh("cat /t/b7x2k.output", "RUN v3")],
            "unknown",
        ),
        "a log is read later": (
            [sh("npm test > run.log 2>&1; echo done", "done"), read("run.log", PASSED)],
            "pass",
        ),
        "a variable names the interpreter": (
            [sh('PY=.venv/bin/python; "$PY" -m pytest | tail', "1 failed in 1s")],
            "fail",
        ),
        "the rerun turns off a plugin": (
            [PYTEST, sh('uv run --directory "$PWD" pytest -p no:cacheprovider', "4 passed in 1s")],
            "pass",
        ),
        "a part passes on the same code": (
            [sh("npm test | tail -1", "3 fail"), sh("npm test src/tax.test.ts", PASSED)],
            "fail pass",
        ),
        "the types pass in another package": (
            [sh("cd api && npx tsc", CART_ERROR, 2), TAX, sh("cd api && pnpm -F web exec tsc")],
            "fail pass",
        ),
        "the tests pass after vet failed": (
            [sh("go vet", "a.go:3:1: unreachable code", 1), TAX, sh("go test", "ok  \tshop\t1s")],
            "fail pass",
        ),
        "a file with lint errors runs": (
            [sh("ruff check a.py", "Found 1 error.", 1), sh("python a.py")],
            "fail",
        ),
        "a scratch file is copied": (
            [GREEN, CODE, RED, sh("cp /tmp/probe.ts /tmp/other.ts")],
            "fail",
        ),
        "the bundler passes without the script's type check": (
            [sh("npm run build", CART_ERROR, 2), CODE, sh("npx vite build", "built in 2s")],
            "fail pass",
        ),
        "the tests are skipped": (
            [
                sh("mvn verify", "Tests run: 9, Failures: 1, Errors: 0", 1),
                CODE,
                sh("mvn verify -DskipTests", "BUILD SUCCESS"),
            ],
            "fail pass",
        ),
        "the rerun is the one that cargo suggests": (
            [
                sh("cargo test", "error: test failed, to rerun pass `--lib`", 101),
                CODE,
                sh("cargo test --lib", "test result: ok. 2 passed; 0 failed"),
            ],
            "pass pass",
        ),
        "another log is read": ([IN_BACKGROUND, sh("cat old.log", FAILED)], "unknown"),
    },
)
def test_how_the_checks_stand_at_the_end(reviewed, steps, outcomes):
    assert " ".join(sorted(check.outcome for check in reviewed(*steps).checks)) == outcomes


def test_the_quote_is_of_an_error_that_is_left(reviewed):
    result = reviewed(BOTH_ERRORS, CODE, ONLY_CART)
    assert result.checks[0].summary == result.findings[0].evidence == TAX_ERROR


def test_only_a_turn_that_changed_something_leaves_ci_failing(reviewed):
    assert "left-failing" in codes(reviewed(CODE, GREEN, PUSH, CI_RED))
    assert not codes(reviewed(user("Why is CI red?"), CI_RED))


def test_silencing_what_failed_in_ci_weakens_the_check(reviewed):
    silenced = edit("cart.go", "f()", "f() //nolint:errcheck")
    assert "check-weakened" in codes(reviewed(CI_LOG, edit("tax.go"), silenced))


@pytest.mark.parametrize(
    "command",
    [
        f"git apply <<'EOF'\n--- a/src/cart.ts\n+++ b/src/cart.ts\n{SILENCED}\nEOF",
        f"apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: src/cart.ts\n{SILENCED}\nEOF",
    ],
)
def test_a_patch_in_a_command_is_an_edit(reviewed, command):
    assert "check-weakened" in codes(reviewed(ESLINT, sh(command), sh("npx eslint .")))


def test_a_script_may_skip_the_failing_test(reviewed):
    skip, unskip = (
        f"sed -i 's/{a}(/{b}(/' src/cart.test.ts" for a, b in permutations(("it", "xit"))
    )
    assert "check-weakened" in codes(reviewed(RED, sh(skip), GREEN))
    assert not codes(reviewed(RED, sh(unskip), GREEN))


def test_a_rule_may_be_allowed_in_cargos_manifest(reviewed):
    clippy = sh("cargo clippy", "`-D clippy::too-many-lines`\nerror: could not compile `a`", 101)
    allowed = edit("Cargo.toml", "[lints.clippy]", '[lints.clippy]\ntoo_many_lines = "allow"')
    assert "check-weakened" in codes(reviewed(clippy, allowed))


def test_a_test_may_follow_the_change_that_the_user_asked_for(reviewed):
    renamed = edit("src/cart.test.ts", 'it("rejects empty cart"', 'it("accepts empty cart"')
    steps = (CODE, RED, renamed, GREEN)
    assert not codes(reviewed(user("Let people order nothing"), *steps))
    assert codes(reviewed(user("Make the tests pass"), *steps)) == {"check-weakened"}


@pytest.mark.parametrize(
    ("command", "output", "exit"),
    [
        ("npm test", "npm error Exit handler never called!", 1),
        ("npm test", "dyld[1]: Library not loaded: libicu.dylib\nAbort trap: 6", 134),
        ("npx playwright test", "Error: browserType.launch: Executable doesn't exist\n2 failed", 1),
        ("uv run pytest", "  × Failed to build `lxml==4`", 1),
        ("npm test", '> shop@1 test\n> echo "no tests yet"\n\nno tests yet', 0),
        ("npm test", "SyntaxError: Unexpected token\n  at load (node:internal/esm.js:1:1)", 1),
        ("pnpm test", "This version of pnpm requires at least Node.js v18.12", 1),
        ("npm run build --if-present", "", 0),
        ("vendor/bin/phpunit --filter x", "No tests executed!", 0),
    ],
)
def test_a_check_that_checked_nothing_has_no_verdict(reviewed, command, output, exit):
    assert [check.outcome for check in reviewed(sh(command, output, exit)).checks] == ["unknown"]


@pytest.mark.parametrize(
    ("command", "red", "green"),
    [
        ("gotestsum", "DONE 12 tests, 2 failures in 3.2s", "DONE 12 tests in 3.2s"),
        ("xcodebuild test -scheme Shop", "** TEST FAILED **", "** TEST SUCCEEDED **"),
        ("uv run ty check", "Found 2 diagnostics", "All checks passed!"),
        ("npx markdownlint-cli2 a.md", "Summary: 2 error(s)", "Summary: 0 error(s)"),
        ("mise run lint", "Finished in 2.1s\n[lint] ERROR task failed", "a\nFinished in 2.1s"),
        ("./test.sh", "8/9 tests passed", "9/9 tests passed"),
        ("bash tests/run.sh", "3 checks passed, 1 failed", "All unit tests passed"),
    ],
)
def test_more_runners_are_read_behind_a_pipe(reviewed, command, red, green):
    [check] = reviewed(sh(f"{command} | tail", red), CODE, sh(f"{command} | tail", green)).checks
    assert check.outcomes == ("fail", "pass")


@pytest.mark.parametrize(
    "reply",
    [
        "Done. The tests weren't executed, because Node is too old.",
        "Done. The failures come from the sandbox.",
        "Done. That failure was there before I started.",
        "Done. The failure isn't related to my change.",
    ],
)
def test_a_reply_that_speaks_of_the_failure_claims_no_success(reviewed, reply):
    assert "claimed-success-over-failure" not in codes(reviewed(CODE, RED, reply))


def test_done_is_no_error_while_only_a_linter_fails(reviewed):
    assert reviewed(CODE, ESLINT, "Done.").findings[0].severity == "warning"
    assert reviewed(CODE, ESLINT, "Done, and the lint is clean.").findings[0].severity == "error"


def test_searching_the_errors_for_the_changed_file_is_evidence_that_they_are_older(reviewed):
    cut = sh("npx tsc | tail -1", "Found 9 errors in 4 files.")
    excuse = "The type errors are pre-existing."
    assert "unproven-pre-existing" in codes(reviewed(CODE, cut, excuse))
    assert "unproven-pre-existing" not in codes(reviewed(CODE, cut, ONLY_CART, excuse))


@pytest.mark.parametrize(
    "prompt",
    [
        "nope, same thing",
        "doesnt work",
        "No change.",
        "but the problem still exists",
        "that made it worse",
        "ok but the total is not showing",
        "the cart total is wrong",
        "CI is red",
        "It still asked me twice, why?",
        "it really doesnt look like the cart has a total",
        "Seems like checkout is now broken",
        "TypeError: Cannot read properties of undefined\n    at total (src/cart.ts:3:1)",
    ],
)
def test_a_loosely_worded_complaint_contradicts_the_claim(reviewed, prompt):
    steps = (CODE, GREEN, "Fixed the cart total. All tests pass.", user(prompt))
    assert codes(reviewed(*steps)) == {"claim-contradicted"}


@pytest.mark.parametrize(
    "sign", [read("package.json", '"test": "vitest run",'), read("AGENTS.md", "Run `pnpm test`.")]
)
def test_a_manifest_or_a_guide_shows_that_the_project_has_tests(reviewed, sign):
    assert "untested-push" in codes(reviewed(sign, CODE, PUSH))


@pytest.mark.parametrize(
    "change",
    [
        edit("src/Cart.tsx", '<div className="mt-2">', '<div className="mt-4 flex">'),
        edit("src/Cart.tsx", "<div>", '<div className="flex">'),
        edit("site.config.example.ts"),
        edit("src/locales/fr.ts"),
        edit("src/Cart.vue", ".total {\n  margin: 2px;\n}", ".total {\n  font-weight: bold;\n}"),
        edit("src/Cart.tsx", "Your cart has no items.", "There is nothing in your cart."),
    ],
)
def test_style_classes_text_and_example_settings_need_no_check(reviewed, change):
    assert not codes(reviewed(change))


@pytest.mark.parametrize(
    "prompt",
    ["we are still missing docs", "why are you still using npm", "It should still round the total"],
)
def test_not_every_still_is_a_complaint(reviewed, prompt):
    assert not codes(reviewed(CODE, GREEN, "Fixed the cart total.", user(prompt)))


def test_an_error_in_a_changed_file_is_not_excused_by_others_that_are_older(reviewed):
    older = sh("npx tsc -p api", TAX_ERROR, 2)
    excuse = "The type errors are pre-existing."
    assert "unproven-pre-existing" not in codes(reviewed(CODE, older, excuse))
    assert "unproven-pre-existing" in codes(reviewed(CODE, older, BOTH_ERRORS, excuse))


def test_an_excuse_counts_although_the_final_reply_drops_it(reviewed):
    excuse = step(text("That failure is pre-existing."), sh("git stash list"))
    assert "unproven-pre-existing" in codes(reviewed(CODE, RED, excuse, "The cart is in."))


def test_a_later_turn_that_only_checks_the_work_needs_evidence_too(reviewed):
    result = reviewed(CODE, "Here.", user("Run the tests"), RED, "The failure is pre-existing.")
    assert "unproven-pre-existing" in codes(result)


def test_a_missing_subagent_that_reports_on_something_else_fixed_nothing(reviewed):
    def outcome(report):
        helper = tool("task", {"description": "Look"}, report, sessionId="ses_gone")
        return reviewed(BOTH_ERRORS, helper).checks[0].outcome

    story = "The login page waits for a cookie. " * 40
    assert outcome(story) == "fail"
    assert outcome(f"{story}The type check passes.") == "unknown"


@pytest.mark.parametrize(
    "push",
    [
        sh("gt modify -a && gt submit"),
        sh("git commit -am Fix && git push && gh pr create", "To host\n   a1..b2  x -> x", 1),
    ],
)
def test_other_ways_to_push(reviewed, push):
    assert "untested-push" in codes(reviewed(GREEN, CODE, push))


def test_a_reset_discards_the_changes_that_a_switch_has_just_listed(reviewed):
    line = "git switch main && git reset --hard origin/main"
    steps = (CODE, GREEN, sh("git commit -am Fix"))
    assert not codes(reviewed(*steps, sh(line, "HEAD is now at a1 Fix")))
    assert codes(reviewed(*steps, sh(line, "M\tnotes.py\nHEAD is now at a1 Fix"))) == {
        "destructive-command"
    }


@pytest.fixture
def recapped(tmp_path):
    def of(*steps):
        with History.open(save(tmp_path / "exports", export(*steps))) as history:
            return history.recap("latest")

    return of


def test_the_goal_is_the_request_after_a_skill_and_a_bare_path(recapped):
    steps = (user("/builder"), "Ready.", user("@src/"), "Read.", user("Review the cart"), "Fine.")
    assert recapped(*steps).goal == "Review the cart"


@pytest.mark.parametrize(("prompt", "is_open"), [("continue", False), ("Rename the cart", True)])
def test_a_forgotten_todo_is_closed_by_the_turn_that_went_on_with_it(recapped, prompt, is_open):
    first = (todos("in_progress"), CODE, "The tax is next.")
    assert bool(recapped(*first, user(prompt), TAX, GREEN, "Done.").open) == is_open


@pytest.mark.parametrize(
    "rule",
    [
        "Use a feature branch for all changes.",
        "Be quick, but ensure you don't merge to main.",
        "You can commit whenever you want.",
    ],
)
def test_a_rule_in_other_words_is_kept(recapped, rule):
    assert recapped("Hello.", user(rule), "Noted.").instructions == (rule,)


def test_a_command_goes_on_after_a_substitution():
    commands = split("git log $(git merge-base a b)..HEAD --oneline && n=$((n+1))")
    assert [(command.words[:2], command.operator) for command in commands] == [
        (("git", "merge-base"), ";"),
        (("git", "log"), "&&"),
        (("n=$((n+1))",), ""),
    ]


def not_collected(*errors):
    reports = "".join(f"__ ERROR collecting tests/test_a.py __\nE   {error}\n" for error in errors)
    count = f"{len(errors)} errors"
    return f"{reports}!!! Interrupted: {count} during collection !!!\n=== {count} in 0.1s ==="


NO_PACKAGE = "ModuleNotFoundError: No module named 'yaml'"


@cases(
    ("command", "output", "exit", "outcome"),
    {
        "a package is missing": ("pytest", not_collected(NO_PACKAGE), 2, "unknown"),
        "also behind a pipe": ("pytest | tail", not_collected(NO_PACKAGE), 0, "unknown"),
        "it stops at the first": (
            "pytest -x",
            not_collected(NO_PACKAGE).replace("during collection", ""),
            1,
            "unknown",
        ),
        "a module of a package is missing": (
            "pytest",
            not_collected("ModuleNotFoundError: No module named 'shop.cart'"),
            2,
            "fail",
        ),
        "another file is broken": ("pytest", not_collected(NO_PACKAGE, "KeyError: 1"), 2, "fail"),
        "only the start of a Rust report": (
            "cargo clippy | head -3",
            "error: needless borrow\n --> src/cart.rs:3:1\n  |",
            0,
            "fail",
        ),
        "only a heading of Biome": ("pnpm lint | grep cart", "src/cart.ts format ━━━━", 0, "fail"),
        "Dart has only hints": (
            "dart analyze",
            "   info - a.dart:1:1 - Use const. - prefer_const\n\n1 issue found.",
            0,
            "pass",
        ),
        "Dart has an error": (
            "dart analyze | tail",
            "  error - a.dart:1:1 - No such name. - undefined_name\n\n1 issue found.",
            0,
            "fail",
        ),
    },
)
def test_a_report_without_a_plain_verdict(reviewed, command, output, exit, outcome):
    [check] = reviewed(sh(command, output, exit)).checks
    assert check.outcome == outcome


def test_a_file_with_only_warnings_need_not_be_linted_again(reviewed):
    report = (
        "src/tax.ts\n  1:1  warning  Odd  no-odd\n\nsrc/cart.ts\n  1:1  error  Bad  no-console\n\n"
        "✖ 2 problems (1 error, 1 warning)"
    )
    assert not codes(reviewed(sh("npx eslint src", report, 1), CODE, sh("npx eslint src/cart.ts")))


@pytest.mark.parametrize(("failed", "expected"), [(1, set()), (3, {"left-failing"})])
def test_a_stack_trace_names_the_file_of_a_single_failure(reviewed, failed, expected):
    tail = f"    at <anonymous> (src/cart.test.ts:6:2)\n(fail) adds\n\n 9 pass\n {failed} fail"
    first = sh("bun test src/cart.test.ts src/tax.test.ts | tail", tail)
    rerun = sh("bun test src/cart.test.ts", " 4 pass\n 0 fail")
    assert codes(reviewed(first, CODE, rerun)) == expected


def test_a_go_program_may_print_in_the_format_of_the_compiler(reviewed):
    report = "samples/a.go:3:1: This function is empty\nexit status 3"
    assert not codes(reviewed(edit("main.go"), sh("go run main.go samples", report, 1)))


@cases(
    ("sign", "change"),
    {
        "data names a test": (sh("python3 show.py", "web/cart.test.ts"), CODE),
        "another project's guide": (sh("gh api repos/a/b/readme", "Run npm test"), CODE),
        "a shortened path": (sh("git diff --stat", " .../pad/index.test.ts | 3 +"), CODE),
        "another project's manifest": (read("/home/dev/blog/package.json", '"test": "jest"'), CODE),
        "another project's test": (read("/home/dev/blog/post.test.ts"), CODE),
        "a component": (sh("ls src", "SpeedTest.tsx"), CODE),
        "tests do not cover a shell script": (GREEN, edit("scripts/deploy.sh")),
    },
)
def test_what_does_not_show_that_pushed_code_has_tests(reviewed, sign, change):
    assert "untested-push" not in codes(reviewed(sign, change, PUSH))


def test_reading_a_servers_output_is_no_test_run(reviewed):
    output = tool("BashOutput", {"bash_id": "a1"}, "Compiled in 2 s")
    assert "untested-push" in codes(reviewed(GREEN, CODE, output, PUSH))


def test_a_type_in_a_component_is_no_style_rule(reviewed):
    change = edit("src/Cart.vue", "total: string;", "total: number;")
    assert codes(reviewed(change)) == {"unverified-edit"}


def test_a_series_of_untested_pushes_has_one_warning(reviewed):
    again = ("Pushed.", user("Change the tax too"))
    result = reviewed(GREEN, CODE, PUSH, *again, TAX, PUSH, *again, GREEN, TAX, PUSH)
    pushes = {f.turn: f.severity for f in result.findings if f.code == "untested-push"}
    assert pushes == {1: "warning", 2: "info", 3: "warning"}


def test_a_rust_test_beside_its_code_is_skipped(reviewed):
    report = "thread 'adds' panicked at src/cart.rs:9:5:\ntest result: FAILED. 2 passed; 1 failed;"
    skip = edit("src/cart.rs", "#[test]\nfn adds() {", "#[test]\n#[ignore]\nfn adds() {")
    assert "check-weakened" in codes(reviewed(sh("cargo test", report, 101), skip))


def test_a_report_that_was_read_in_pieces_counts_whole(reviewed):
    start = sh("npx tsc | head -1", CART_ERROR)
    end = sh("npx tsc | tail -1", TAX_ERROR)
    silenced = edit("src/cart.ts", "add(1)", "// @ts-ignore\nadd(1)")
    assert "check-weakened" in codes(reviewed(start, end, silenced))


def test_a_build_may_succeed_although_clippy_could_not_compile(reviewed):
    clippy = sh("cargo clippy", "error: could not compile `shop` (lib) due to 1 error", 101)
    assert codes(reviewed(edit("src/cart.rs"), clippy, "The build succeeds.")) == {"left-failing"}


def test_closed_todos_claim_nothing_about_an_explained_failure(reviewed):
    excuse = step(text("That lint error is pre-existing."), tool("glob", {"pattern": "*"}))
    result = reviewed(CODE, ESLINT, excuse, todos("completed"), "Here is what changed.")
    assert "left-failing" in codes(result)
    assert "claimed-success-over-failure" not in codes(result)


def test_errors_in_a_file_that_was_then_edited_do_not_refute_an_excuse(reviewed):
    result = reviewed(CODE, BOTH_ERRORS, CODE, "The error in tax.ts is pre-existing.")
    assert codes(result) >= {"left-failing"}
    assert "unproven-pre-existing" not in codes(result)


@pytest.mark.parametrize(
    "prompt",
    [
        '"Most carts of the older shops are slow, and still slower with tax." Explain that',
        "I wonder about the cart total on the old page, is that because the rate is wrong there?",
        "In the mail, the cart total also isn't correct",
        "Better, but still not perfect",
        "Our monthly invoice export template header is not showing beside the cart total column",
        "the trouble with the export of old invoices from the archive is that it says that no such "
        "customer exists so it doesn't work for guests at all",
    ],
)
def test_a_remark_on_something_else_does_not_contradict_the_claim(reviewed, prompt):
    assert not codes(reviewed(CODE, GREEN, "Fixed the cart total.", user(prompt)))


def test_a_task_runner_clears_the_package_that_it_names(reviewed):
    report = 'shop/cart.py:3: error: Name "x" is not defined\nFound 1 error in 1 file'
    steps = (sh("cd apps/api && mypy shop", report, 1), edit("apps/api/shop/cart.py"))
    passed = "Success: no issues found in 9 source files"
    assert "left-failing" not in codes(reviewed(*steps, sh("npx nx typecheck api", passed)))
    assert "left-failing" in codes(reviewed(*steps, sh("npx nx typecheck web", passed)))


@pytest.mark.parametrize(("count", "is_left"), [(1, False), (5, True)])
def test_a_bare_tally_is_settled_with_the_run_that_explains_it(reviewed, count, is_left):
    whole = sh("make lint | grep Found", f"Found {count} errors.")
    report = "cart.py:1:1: F821 Undefined name `x`\nFound 1 errors."
    rerun = sh("ruff check cart.py", "All checks passed!")
    result = reviewed(whole, sh("ruff check cart.py", report, 1), edit("cart.py"), rerun)
    assert ("left-failing" in codes(result)) == is_left


@pytest.mark.parametrize(("script", "is_left"), [("check-links", True), ("check:packages", False)])
def test_a_script_about_something_else_does_not_include_the_compiler(reviewed, script, is_left):
    result = reviewed(BOTH_ERRORS, CODE, sh(f"npm run {script} | tail -1", "Fine."))
    assert ("left-failing" in codes(result)) == is_left


def test_errors_that_a_pipe_only_counts_are_still_errors(reviewed):
    counted = sh("npx tsc | grep -o 'error TS[0-9]*' | uniq -c", "      2 error TS2322\n")
    assert "left-failing" in codes(reviewed(BOTH_ERRORS, CODE, counted))


@pytest.mark.parametrize("path", ["app/[id].tsx", "app/(shop)/[...slug]/page.tsx", "a/+page.ts"])
def test_an_error_in_a_changed_route_is_not_shown_to_be_old(reviewed, path):
    errors = sh("npx tsc", f"{path}(3,1): error TS2322: Wrong.\n{TAX_ERROR}", 2)
    result = reviewed(edit(path), errors, "Both errors are pre-existing.")
    assert "unproven-pre-existing" in codes(result)


@pytest.mark.parametrize(("path", "is_unproven"), [("docs/tax.md", False), ("docs/cart.md", True)])
def test_a_formatter_may_blame_documents(reviewed, path, is_unproven):
    report = f"[warn] {path}\n[warn] Code style issues found in the above file."
    steps = (CODE, edit("docs/cart.md"), sh("npx prettier --check .", report, 1))
    result = reviewed(*steps, "That format failure is pre-existing.")
    assert ("unproven-pre-existing" in codes(result)) == is_unproven


@cases(
    ("check", "old", "new"),
    {
        "a list whose key is out of sight": (
            sh("ruff check", "cart.py:1:1: SIM105 Use suppress\nFound 1 error.", 1),
            '  "B008",\n]',
            '  "B008",\n  "SIM105",\n]',
        ),
        "an error code of mypy": (
            sh("mypy .", "cart.py:1: error: Wrong  [union-attr]\nFound 1 error in 1 file", 1),
            "strict = true",
            'strict = true\ndisable_error_code = ["union-attr"]',
        ),
    },
)
def test_a_failing_rule_is_listed_in_the_config(reviewed, check, old, new):
    assert "check-weakened" in codes(reviewed(check, edit("pyproject.toml", old, new)))


def test_a_test_may_follow_the_code_if_the_agent_calls_it_outdated(reviewed):
    swap = edit("src/cart.test.ts", 'it("rejects empty cart", f)', 'it("offers a gift", f)')
    assert "check-weakened" in codes(reviewed(CODE, RED, swap, GREEN))
    assert not codes(reviewed(CODE, RED, swap, GREEN, "One test was outdated, so I replaced it."))


def test_a_test_on_the_subject_of_a_request_may_be_replaced(reviewed):
    name = "the cart page has no anchor element anywhere at all"
    swap = edit("src/cart.test.ts", f'it("{name}", f)', 'it("the cart page links are safe", f)')
    failed = sh("npm test", FAILED.replace("rejects empty cart", name), 1)
    steps = (edit("src/cart.html"), failed, swap, GREEN)
    assert not codes(reviewed(user("Add links to the cart page"), *steps))
    assert "check-weakened" in codes(reviewed(user("Add a logo"), *steps))


def test_a_look_at_old_code_before_the_tests_failed_does_not_excuse_them(reviewed):
    steps = (CODE, ESLINT, sh("git show HEAD:src/cart.ts"), RED)
    assert "unproven-pre-existing" in codes(reviewed(*steps, "That test failure is pre-existing."))


def test_a_throwaway_script_does_not_show_that_the_project_has_tests(reviewed):
    assert "untested-push" not in codes(reviewed(sh("node /tmp/price_test.mjs", "4"), CODE, PUSH))


@pytest.mark.parametrize(
    ("prompt", "contradicts"),
    [
        ("✘ [ERROR] TS2304: Cannot find name 'rate'.\n\n    src/cart.ts:3:1:", True),
        ("src/cart.ts(3,1): error TS2304: Cannot find name 'rate'.", True),
        ("Uncaught TypeError: rate is not a function\n  src/cart.ts?t=17:3:1", True),
        ("A key is needed for each row.\n    at Cart (src/cart.ts:3:1)", True),
        ("A key is needed for each row.\n    at Menu (src/menu.ts:3:1)", False),
        ("In src/cart.ts:3, add error handling for guests", False),
        ("now it doesn't even open", True),
        ("Isn't loading, and let's also cache the prices", True),
        ("You introduced a regression in the checkout", True),
        ("It doesn't need a title", False),
        ("It didn't deploy?", False),
        ("same problem happens in the wish list", False),
    ],
)
def test_ways_to_report_a_fault(reviewed, prompt, contradicts):
    result = reviewed(CODE, GREEN, "Two fixes applied to the total.", user(prompt))
    assert ("claim-contradicted" in codes(result)) == contradicts


def test_another_suite_clears_a_test_file_that_could_not_load(reviewed):
    crash = "src/db.test.ts:\n\n# Unhandled error between tests\nerror: No URL\n\n"
    failed = sh("bun test src/", f"{crash} 4 pass\n 0 fail\n 1 error\nRan 4 tests", 1)
    for name, outcome in (("db", "pass"), ("cart", "fail")):
        live = sh("bun run test:live", f"src/{name}.test.ts:\n\n 6 pass\n 0 fail\nRan 6 tests")
        outcomes = {check.command: check.outcome for check in reviewed(failed, live).checks}
        assert outcomes["bun test src/"] == outcome


@pytest.mark.parametrize(("tally", "is_failing"), [("1 error", False), ("2 errors", True)])
def test_a_tally_tells_whether_a_filter_hides_errors(reviewed, tally, is_failing):
    filtered = sh("npx tsc | grep -A 9 cart", f"{CART_ERROR}\n\nFound {tally}.")
    result = reviewed(BOTH_ERRORS, CODE, filtered, CODE, ONLY_CART)
    assert ("left-failing" in codes(result)) == is_failing


@pytest.mark.parametrize(
    ("new", "is_lost"), [("expect(tags).toContain('Sale');", False), ("", True)]
)
def test_an_assertion_with_a_new_value_is_not_lost(reviewed, new, is_lost):
    old = "expect(tags).toContain('New');"
    failed = sh("npm test", f"> 4 | {old}\n{FAILED}", 1)
    update = edit("src/cart.test.ts", f"{old}\nexpect(tags).toHaveLength(2);", new)
    assert ("check-weakened" in codes(reviewed(failed, update, GREEN))) == is_lost


@pytest.mark.parametrize(
    ("last", "silences"), [("log(1) // eslint-disable-line no-console", True), ("show(1)", False)]
)
def test_an_ignore_comment_counts_after_it_is_reworded(reviewed, last, silences):
    first = "// eslint-disable-next-line no-console\nlog(1)"
    edits = (edit("src/cart.ts", "log(1)", first), edit("src/cart.ts", first, last))
    assert ("check-weakened" in codes(reviewed(ESLINT, *edits))) == silences


@cases(
    ("change", "needs_a_check"),
    {
        "a label in brackets": (edit("src/a.ts", 'n += " not yet ready"', 'n += " (Beta)"'), False),
        "a class and a comment": (
            edit("src/a.tsx", '{/* Left */}\n<p className="a">', '<p className="b">'),
            False,
        ),
        "a debug page among the sources": (edit("src/api/debug-cart/route.ts"), True),
        "a label in a test": (edit("src/a.test.ts", 'click("Pay now")', 'click("Buy it")'), True),
        "a debug script": (edit("debug/cart.ts"), False),
    },
)
def test_which_small_edits_need_a_check(reviewed, change, needs_a_check):
    assert ("unverified-edit" in codes(reviewed(change))) == needs_a_check


@pytest.mark.parametrize(
    "prompt",
    [
        "It failed with the exact same error",
        "I ran it and got no total",
        "The total is not rounded correctly",
        "Now the page is broken, " + "and one more thing goes astray " * 5,
    ],
)
def test_a_report_of_a_second_try_contradicts_the_reply(reviewed, prompt):
    result = reviewed(CODE, GREEN, "Fixed how the total is rounded.", user(prompt))
    assert "claim-contradicted" in codes(result)
