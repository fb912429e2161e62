"""How each check stands at the end. The review and the recap must tell the same."""

import random

import pytest

from opencode_introspect import History
from support.stories import UNIX, edit, export, save, sh, task, user
from support.writer import tool

CODE = edit("src/cart.ts")
PASSED = "Tests  9 passed (9)"
FAILED = " FAIL  src/cart.test.ts > rejects empty cart\n Tests  1 failed | 8 passed (9)"
RED, GREEN = sh("npm test", FAILED, 1), sh("npm test", PASSED)
TSC = sh("npx tsc", "src/cart.ts(3,1): error TS2322: Wrong.", 2)
WEB_TYPES = sh("pnpm typecheck", "apps/web/src/cart.ts(3,1): error TS2322: Wrong.", 2)
ESLINT = "".join(f"{UNIX}/src/{name}.ts\n  1:1  error  Bad  no-console\n" for name in "abc")
OLD_TEST = "FAILED tests/test_cart.py::test_old - no\n1 failed in 0.1s"
UNIT = sh("./scripts/test-unit.sh", "  FAIL totals\nTotal: 9  Pass: 8  Fail: 1", 1)


def package(name, folder):
    return sh(f"pnpm --filter {name} typecheck", f"> {name}@1.0 typecheck {UNIX}/{folder}\n> tsc")


@pytest.fixture
def judged(tmp_path):
    def of(steps):
        with History.open(save(tmp_path / "exports", export(*steps, "Here."))) as history:
            return history.review("latest"), history.recap("latest")

    return of


GO_LINT = "cart/cart.go:3:1: Unchecked error (errcheck)\n1 issues:\n* errcheck: 1"
GO_BROKEN = sh("go build ./...", "cart/cart.go:3:1: undefined: rate", 1)
GO_PASSED = "ok  \tshop/cart\t0.1s"
GO_FAILED = "--- FAIL: TestTotal (0.00s)\nFAIL\tshop/cart\t0.1s\nFAIL"
INTEGRATION = sh("make test-integration", GO_FAILED, 2)

TWO_FILES = " FAIL  src/cart.test.ts\n FAIL  src/tax.test.ts\n Test Files  2 failed (2)"

STORIES = {
    "the compiler is given a wrong path": (
        [sh("npx tsc -p x | head", "error TS5058: The specified path does not exist: 'x'.")],
        "unknown",
    ),
    "the project has another package manager": (
        [sh("pnpm test", "ERROR  This project is configured to use bun", 1)],
        "unknown",
    ),
    "one failing file is deleted, and the other passes": (
        [
            sh("npm test", TWO_FILES, 1),
            sh("rm src/tax.test.ts"),
            sh("npx vitest run src/cart.test.ts", PASSED),
        ],
        "pass",
    ),
    "one failing file is deleted, and the other stays": (
        [sh("npm test", TWO_FILES, 1), sh("rm src/tax.test.ts")],
        "fail",
    ),
    "a plugin's tool shows a pass": ([RED, CODE, tool("ctx_execute", {}, PASSED)], "unknown"),
    "a plugin's tool shows a failure": ([RED, CODE, tool("ctx_execute", {}, FAILED)], "fail"),
    "a cut-off rerun shows one package's pass": (
        [RED, sh("npm test | head -2", "tax:test:  9 pass\ntax:test:  0 fail")],
        "fail",
    ),
    "the commit is reverted": ([RED, sh("git revert HEAD")], "unknown"),
    "it runs again in the background": ([RED, sh("npm test", "", None)], "unknown"),
    "another suite passes the failing package": (
        [INTEGRATION, CODE, sh("go test -tags slow ./...", GO_PASSED)],
        "pass",
    ),
    "another suite passes other packages": (
        [INTEGRATION, CODE, sh("make test", "ok  \tshop/tax\t0.1s")],
        "fail",
    ),
    "installing compiles it": ([GO_BROKEN, CODE, sh("go install ./...")], "pass"),
    "the tests compile what vet could not": (
        [sh("go vet", "vet: a.go:3:1: undefined: x", 1), CODE, sh("go test", GO_PASSED)],
        "unknown",
    ),
    "a formatter fixes what the linter found": (
        [sh("golangci-lint run", "a.go:3:1: File is not properly formatted", 1), sh("gofmt -w .")],
        "unknown",
    ),
    "the whole solution passes": (
        [sh("dotnet test t/A.csproj", "Test Run Failed.", 1), CODE, sh("dotnet test Shop.sln")],
        "pass",
    ),
    "a project's tests build it": (
        [
            sh("dotnet build src/Cart/Cart.csproj", "Cart.cs(3,1): error CS1002: x", 1),
            CODE,
            sh("dotnet test tests/Cart.Tests"),
        ],
        "pass",
    ),
    "another linter passes": ([sh("golangci-lint run", GO_LINT, 1), CODE, sh("go vet")], "fail"),
    "a linter that includes it passes": (
        [sh("go vet", "vet: a.go:3:1: bad", 1), CODE, sh("golangci-lint run", "0 issues.")],
        "pass",
    ),
    "a task runs the tests of the code that did not compile": (
        [GO_BROKEN, CODE, sh("mise run test", f"[test] $ go test ./...\n{GO_PASSED}")],
        "pass",
    ),
    "a task passes and does not say what it ran": (
        [GO_BROKEN, CODE, sh("just test", GO_PASSED)],
        "unknown",
    ),
    "the failing package passes": ([WEB_TYPES, CODE, package("@shop/site", "apps/web")], "pass"),
    "another package passes": ([WEB_TYPES, CODE, package("@shop/api", "apps/api")], "fail"),
    "the failing folder passes": ([WEB_TYPES, CODE, sh("cd apps/web && npx tsc")], "pass"),
    "another folder passes": ([WEB_TYPES, CODE, sh("cd apps/api && npx tsc")], "fail"),
    "another spelling passes in a later turn": (
        [RED, "No.", user("Docs"), "Ok.", user("Fix"), CODE, sh("npx vitest run", PASSED)],
        "pass",
    ),
    "the test is renamed and passes": (
        [
            sh("pytest tests/test_cart.py::test_old", OLD_TEST, 1),
            edit("tests/test_cart.py", "def test_old():", "def test_new():"),
            sh("pytest tests/test_cart.py::test_new", "1 passed in 0.1s"),
        ],
        "pass",
    ),
    "another test of the file passes": (
        [
            sh("pytest tests/test_cart.py::test_old", OLD_TEST, 1),
            CODE,
            sh("pytest tests/test_cart.py::test_other", "1 passed in 0.1s"),
        ],
        "fail",
    ),
    "the failing Go test passes": (
        [
            sh("go test ./...", "--- FAIL: TestTotal (0.00s)\nFAIL\tshop/cart\t0.1s\nFAIL", 1),
            edit("cart/cart.go"),
            sh("go test ./cart -run TestTotal", "ok  \tshop/cart\t0.1s"),
        ],
        "pass",
    ),
    "a script that only lints passes": (
        [TSC, CODE, sh("npm run check", "> shop@1 check\n> eslint .")],
        "fail",
    ),
    "a script that checks types passes": (
        [TSC, CODE, sh("npm run check", "> shop@1 check\n> eslint . && tsc")],
        "pass",
    ),
    "a script that may do anything passes": ([TSC, CODE, sh("./ci.sh")], "unknown"),
    "one of the failing files passes": (
        [
            sh("eslint .", f"{ESLINT}✖ 3 problems (3 errors, 0 warnings)", 1),
            CODE,
            sh("eslint src/a.ts"),
        ],
        "fail",
    ),
    "the one file that a pipe showed passes": (
        [
            sh(
                "eslint . | tail -3",
                "src/c.ts\n  1:1  error  Bad  x\n✖ 21 problems (21 errors, 0 w)",
            ),
            CODE,
            sh("eslint src/c.ts"),
        ],
        "fail",
    ),
    "another of the project's scripts passes": ([UNIT, CODE, sh("./scripts/test-e2e.sh")], "fail"),
    "the project's script passes": ([UNIT, CODE, sh("bash scripts/test-unit.sh")], "pass"),
    "the rerun cannot start": (
        [RED, CODE, sh("npm test", "sh: vitest: command not found", 127)],
        "fail",
    ),
    "the rerun finds no tests": ([RED, CODE, sh("npm test", "No test files found")], "fail"),
    "the rerun is in the background": ([RED, CODE, sh("npm test", "Started.", None)], "unknown"),
    "a second look hides the summary": ([GREEN, sh("npm test | grep cart", "cart")], "pass"),
    "only the stashed code passes": (
        [CODE, RED, sh("git stash; npm test; git stash pop", PASSED)],
        "fail",
    ),
    "only the stashed code fails": (
        [CODE, GREEN, sh("git stash; npm test; git stash pop", FAILED)],
        "pass",
    ),
    "the code is broken on purpose and put back": (
        [GREEN, edit("a.ts", "a + b", "a - b"), RED, edit("a.ts", "a - b", "a + b")],
        "unknown",
    ),
    "it is put back from a copy": ([GREEN, CODE, RED, sh("mv a.ts.bak a.ts")], "unknown"),
    "the work is in a temporary worktree": (
        [edit("/tmp/work/a.ts"), sh("cd /tmp/work && npm test", FAILED, 1)],
        "fail",
    ),
    "a commit hook runs the tests": ([RED, CODE, sh("git commit -am Fix", PASSED)], "pass"),
    "the hook then lets a commit through in silence": (
        [RED, sh("git commit -am Fix", FAILED, 1), CODE, sh("git commit -qam Fix")],
        "unknown",
    ),
    "a missing subagent went on": ([RED, task("ses_missing")], "unknown"),
    "a missing subagent only read": ([RED, task("ses_missing", "explore")], "fail"),
    "the call failed with no exit code": (
        [tool("bash", {"command": "npm test"}, error=FAILED)],
        "fail",
    ),
}


@pytest.mark.parametrize(("steps", "outcome"), STORIES.values(), ids=list(STORIES))
def test_how_the_first_check_stands_at_the_end(judged, steps, outcome):
    review, recap = judged(steps)
    first = review.turns[0].checks[0]
    of_its_kind = [check.outcome for check in recap.checks if check.kind == first.kind]
    assert of_its_kind[0] == outcome
    if len(review.turns) == 1:
        assert first.outcome == outcome
        assert any(f.code == "left-failing" for f in review.findings) == (outcome == "fail")


@pytest.mark.parametrize(
    "steps",
    [
        [sh("npm run test:e2e", FAILED, 1), CODE, sh("npm run test:all", "Tests  30 passed (30)")],
        [sh("make test-e2e", "No licence", 2), sh("cd web && npx vitest run cart", PASSED)],
        [sh("cd web && npm test", FAILED, 1), CODE, sh("cd ci && npm test", "✓ cart.test.ts")],
    ],
    ids=["a wider suite", "the failure reported nothing", "another folder names the file"],
)
def test_a_later_pass_may_include_the_check_that_failed(judged, steps):
    review, _ = judged(steps)
    assert [check.outcome for check in review.turns[0].checks] == ["unknown", "pass"]


def test_the_recap_leaves_out_a_run_from_the_wrong_folder(judged):
    lost = sh("go test ./cart", "go: cannot find main module", 1)
    _, recap = judged([lost, sh("cd api && go test ./cart", GO_PASSED)])
    assert [check.outcome for check in recap.checks] == ["pass"]


@pytest.mark.parametrize("seed", range(20))
def test_the_recap_has_a_failure_exactly_when_the_review_has(judged, seed):
    steps = [
        step
        for story, _ in STORIES.values()
        for step in story
        if isinstance(step, dict) and "state" in step
    ]
    review, recap = judged(random.Random(seed).choices(steps, k=8))
    is_red = any(finding.code == "left-failing" for finding in review.findings)
    assert any(check.outcome == "fail" for check in recap.checks) == is_red
