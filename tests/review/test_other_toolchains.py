"""Checks of less common toolchains, projects' own scripts, and lines that the shell rejects."""

import pytest

from support.stories import export, review, sh


@pytest.fixture
def checks(tmp_path):
    def of(command, output="", exit=0):
        [turn] = review(tmp_path, export(sh(command, output, exit), "Here.")).turns
        return " ".join(f"{check.kind}:{check.outcome}" for check in turn.checks)

    return of


@pytest.mark.parametrize(
    ("kind", "commands"),
    [
        (
            "test",
            """xcrun swift test; fvm flutter test; nix develop -c cargo test; caffeinate -i pytest;
            micromamba run -n ml pytest; podman exec web pytest; ddev exec phpunit; wsl cargo test;
            ./vendor/bin/sail artisan test; direnv exec . go test ./...;
            xcodebuild -scheme Shop clean test; ninja -C out test;
            forge test; npx hardhat test; gleam test; prove -l t;
            rebar3 eunit; cargo llvm-cov; cargo insta test; cargo xtask test; bazelisk test //...;
            gmake test; python setup.py test; rye test; mill shop.test; dbt test""",
        ),
        (
            "build",
            """stack build; cabal build; dune build; lake build; forge build; swiftc a.swift;
            cc -o a a.c; meson compile -C out; pio run; idf.py build; colcon build; nix build;
            podman build .; wasm-pack build; npx docusaurus build; bundle exec jekyll build;
            mdbook build; go test -c""",
        ),
        ("lint", "buf lint; sqlfluff lint; pipx run ruff check"),
        (
            "format",
            """terraform fmt -check; dart format --set-exit-if-changed .; swiftformat --lint .;
            zig fmt --check .""",
        ),
        (
            "",
            """shop search pytest; podman pull python; nix search nixpkgs pytest; dart format .;
            rustup component add rustfmt; micromamba install pytest; pipx install ruff""",
        ),
    ],
)
def test_the_kind_of_a_command(checks, kind, commands):
    found = {command: checks(command.strip()).partition(":")[0] for command in commands.split(";")}
    assert {command: other for command, other in found.items() if other != kind} == {}


@pytest.mark.parametrize(
    ("command", "red", "green"),
    [
        ("python test_cart.py", "SOME TESTS FAILED", "ALL TESTS PASSED"),
        ("python test_cart.py", "4/6 passed, 2/6 failed", "All add-to-cart tests passed!"),
        ("./test.sh", "=== Results: 12/15 passed, 3 failed ===", "--- 13 passed, 0 failed ---"),
        ("./test.sh", "Results: 4/6 passed", "Results: 6/6 passed"),
        ("./test.sh", "Total: ✅ 7 passed | ❌ 2 failed", "Total: ✅ 9 passed | ❌ 0 failed"),
        ("./test.sh", "Test results: 7 passed, 2 failed", "Test results: 9 passed, 0 failed"),
        ("./test.sh", "Passed: 7\nFailed: 2", "Passed: 9\nFailed: 0"),
        ("ruff check", "F401 [*] `os` imported but unused\n --> cart.py:1:8", "All checks passed!"),
        (
            "nx lint api",
            " NX   Running target lint for project api failed",
            " NX   Successfully ran target lint for project api",
        ),
        (
            "pytest",
            "== 1 failed, 3 passed, 2 subtests passed in 1.2s ==",
            "== 4 passed, 2 subtests passed in 1.2s ==",
        ),
        ("pytest", "FAIL Required test coverage of 90% not reached.\n9 passed in 1s", "9 passed"),
        ("tox", "  evaluation failed :( (3.1 seconds)", "  congratulations :) (3.1 seconds)"),
        (
            "cargo nextest run",
            "     Summary [   0.1s] 9 tests run: 8 passed, 1 failed, 0 skipped",
            "     Summary [   0.1s] 9 tests run: 9 passed (1 slow), 0 skipped",
        ),
        (
            "forge test",
            "Suite result: FAILED. 2 passed; 1 failed; 0 skipped",
            "Suite result: ok. 3 passed; 0 failed; 0 skipped",
        ),
        ("prove -l t", "Result: FAIL", "Result: PASS"),
        (
            "make test",
            "[  PASSED  ] 2 tests.\n[  FAILED  ] 1 test, listed",
            "[  PASSED  ] 3 tests.",
        ),
        ("make test", "test cases: 3 | 2 passed | 1 failed", "All tests passed (9 assertions)"),
        ("meson test", "Ok:   2\nExpected Fail:  0\nFail:   1", "Ok:   3\nFail:   0"),
        ("bats tests", "3 tests, 1 failure", "3 tests, 0 failures"),
        ("lein test", "1 failures, 0 errors.", "0 failures, 0 errors."),
        ("busted", "2 successes / 1 failure / 0 errors", "3 successes / 0 failures / 0 errors"),
        ("gleam test", "2 passed, 1 failures", "3 passed, no failures"),
        ("ng test", "TOTAL: 1 FAILED, 8 SUCCESS", "TOTAL: 9 SUCCESS"),
        ("cypress run", "✖  1 of 3 failed (33%)  00:09", "✔  All specs passed!  00:09"),
        ("cucumber", "3 scenarios (1 failed, 2 passed)", "3 scenarios (3 passed)"),
        ("flutter test", "00:03 +8 -1: Some tests failed.", "00:03 +9: All tests passed!"),
        ("pest", "Tests:    1 failed, 8 passed (20 assertions)", "Tests:    9 passed (20 a"),
        ("sbt test", "[error] Failed: Total 9, Failed 1", "[info] Passed: Total 9, Failed 0"),
        ("dbt test", "Done. PASS=8 WARN=0 ERROR=1 SKIP=0", "Done. PASS=9 WARN=0 ERROR=0 SKIP=0"),
        ("xcodebuild build", "** BUILD FAILED **", "** BUILD SUCCEEDED **"),
        ("swift build", "/a/Cart.swift:3:1: error: no member", "Build complete! (1.2s)"),
        ("cmake --build out", "ninja: build stopped: subcommand failed.", "[100%] Built target a"),
        ("stack build", "src/Cart.hs:3:1: error: [GHC-88464]", None),
        ("gcc a.c", "collect2: error: ld returned 1 exit status", None),
        ("make", "src/cart.cxx:3:1: error: expected ';'", None),
        ("lake build", "error: build failed", "Build completed successfully."),
        ("forge build", "Error: Compiler run failed:", "Compiler run successful!"),
        ("pio run", "===== [FAILED] Took 3.10 seconds =====", "===== [SUCCESS] Took 3.10 seconds"),
        ("flutter build apk", "FAILURE: Build failed with an exception.", "✓ Built build/app.apk"),
        ("astro build", None, "10:00:00 [build] Complete!"),
        (
            "ng build",
            "Application bundle generation failed.",
            "Application bundle generation complete.",
        ),
        (
            "mkdocs build",
            "Aborted with 2 warnings in strict mode!",
            "INFO - Documentation built in 0.5 seconds",
        ),
        ("docker build .", "ERROR: failed to solve: no", "#9 naming to docker.io/library/a done"),
        (
            "astro check",
            "Result (9 files):\n- 2 errors\n- 0 warnings",
            "Result (9 files):\n- 0 errors\n- 0 warnings",
        ),
        (
            "swiftlint",
            "Done linting! Found 3 violations, 1 serious in 9 files.",
            "Done linting! Found 2 violations, 0 serious in 9 files.",
        ),
        (
            "next lint",
            "./src/a.tsx\n3:1  Error: No any.  no-explicit-any",
            "✔ No ESLint warnings or errors",
        ),
    ],
)
def test_a_pipe_does_not_hide_the_outcome(checks, command, red, green):
    for output, outcome in ((red, ":fail"), (green, ":pass")):
        if output:
            assert checks(f"{command} 2>&1 | tail -20", output).endswith(outcome)


@pytest.mark.parametrize(
    ("command", "output", "exit"),
    [
        ("npm run lint src/[id].ts", "zsh: no matches found: src/[id].ts", 1),
        ("python test_cart.py 2>&", "(eval):1: parse error near `&'", 1),
        ("npm test -- (cart)", "bash: -c: line 1: syntax error near unexpected token `('", 2),
        ("npm test | tail", "Exit code 144", 144),
    ],
)
def test_a_rejected_or_killed_command_has_not_failed(checks, command, output, exit):
    assert checks(command, output, exit).endswith(":unknown")


def test_an_error_in_the_shells_profile_does_not_excuse_a_failure(checks):
    output = "(eval):1: parse error near `()'\nThe total is wrong"
    assert checks("python test_cart.py", output, 1) == "test:fail"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        (
            "npx tsc | tail -5 && pnpm lint | tail -3",
            " ELIFECYCLE  Command failed with exit code 1.",
        ),
        ("pnpm typecheck | tail; pnpm check | tail", "Format issues found in above 4 files."),
        (
            "nx typecheck api | tail; nx lint api | tail",
            " NX   Running target lint for project api failed",
        ),
    ],
)
def test_a_failure_goes_to_the_check_that_can_print_it(checks, command, output):
    first, second = checks(command, output).split()
    assert not first.endswith(":fail")
    assert second.endswith(":fail")
