"""Checks whose exit code is hidden, and which print no verdict when they pass."""

from support.stories import cases, sh

GO_TESTS = "ok  \tshop/cart\t0.3s"
TSC_SCRIPT = "> shop@1.0.0 build\n> tsc"
TYPE_ERROR = "src/cart.ts(3,1): error TS2322: Wrong."


def outcome_of(result, program):
    return next(check.outcome for check in result.checks if program in check.command)


@cases(
    ("line", "output", "program"),
    {
        "a build that is only tsc": ("npm run build | tail -5", TSC_SCRIPT, "build"),
        "Nest": ("npm run build | tail", "> shop@1.0.0 build\n> nest build", "build"),
        "quiet Maven": ("mvn compile -q | tail", "", "mvn"),
        "Maven through grep": ("mvn clean verify | grep BUILD", "[INFO] BUILD SUCCESS", "mvn"),
        "Yarn's own lines": ("yarn lint | head", "yarn run v1.22.22\n$ eslint src", "lint"),
        "a fallback that did not run": ("npm test || echo broken", "all fine", "test"),
        "the pipe's exit code": ('npx eslint . | tail; echo "EXIT=$?"', "EXIT=0", "eslint"),
        "Expo's own lines": ("npx expo lint | tail", "env: load .env\nenv: export KEY", "expo"),
        "vet before tests": ("go vet ./... | head; go test ./... | tail", GO_TESTS, "vet"),
        "tsc after a message": ("nvm use 22 && npx tsc | head", "Now using node v22", "tsc"),
        "a task that runs Clippy": (
            "mise run lint | tail",
            "[lint] $ cargo clippy\nFinished `dev` profile [unoptimized] target(s) in 3s",
            "lint",
        ),
    },
)
def test_a_check_that_would_have_shown_its_errors_has_passed(reviewed, line, output, program):
    assert outcome_of(reviewed(sh(line, output)), program) == "pass"


@cases(
    ("line", "output", "program"),
    {
        "the folder is missing": (
            "cd web && npx tsc | head; ls",
            "(eval):cd:1: no such file or directory: web",
            "tsc",
        ),
        "Go lacks a module": ("go build | head; ls", "no required module provides a", "build"),
        "only the end of an error": ("npx tsc | tail -1; ls", "  Type 'a' is wrong.", "tsc"),
        "Go lacks a module, and a program runs": (
            "go build | head; node a.js",
            "no required module provides a",
            "build",
        ),
        "the end of an error, and a program runs": (
            "npx tsc | tail -1; node a.js",
            "  Type 'a' is wrong.",
            "tsc",
        ),
        "a timeout may have stopped it": ("timeout 60 npx tsc | head", "", "tsc"),
        "it runs in the background": ("go build && ./shop & echo $!", "4242", "build"),
        "the fallback ran": ("npx eslint . || echo done", "done", "eslint"),
        "it was in the other branch": (
            "if which shellcheck; then shellcheck a.sh; else echo skipped; fi; true",
            "skipped",
            "shellcheck a.sh",
        ),
        "it may not be installed": ("which ruff && ruff check || true", "", "ruff check"),
        "the fallback is formatted": ('npm test || printf "%s\\n" broke', "broke", "test"),
        "Go's own words": ("go build | head", "found packages a (a.go) and b (b.go)", "build"),
        "another script is done": ("npm test | tail", "Setup db: Done", "test"),
        "the fallback may be cut off": ("npm test || echo broken", "running\n" * 999, "test"),
    },
)
def test_silence_proves_nothing_if_errors_may_be_hidden(reviewed, line, output, program):
    assert outcome_of(reviewed(sh(line, output)), program) == "unknown"


def test_a_check_that_a_line_repeats_through_two_filters_has_failed(reviewed):
    line = "npx tsc | grep -c error; npx tsc | tail -1"
    assert outcome_of(reviewed(sh(line, f"1\n{TYPE_ERROR}")), "tsc") == "fail"
