"""A later run under another spelling ends a failure, but only if it ran what had failed."""

import pytest

from opencode_introspect import History
from support.stories import edit, export, save, sh

CODE = edit("src/cart.py")
EMPTY = "FAILED tests/test_cart.py::test_empty - no\n"
TOTAL = "FAILED tests/test_cart.py::test_total - no\n"
ONE = sh("pytest tests/test_cart.py::test_empty", f"{EMPTY}1 failed in 0.1s", 1)
TOTAL_PASSES = sh("pytest tests/test_cart.py::test_total", "1 passed in 0.1s")
GO_CUT = "FAIL\nFAIL\tshop/cart\t0.1s\nFAIL"
GO_PASSED = "ok  \tshop/cart\t0.1s"
TSC = sh("npx tsc", "src/cart.ts(3,1): error TS2322: Wrong.", 2)
JEST = " FAIL  src/cart.test.ts\nTests:  1 failed, 8 passed, 9 total"
JEST_PASSED = "Tests:  9 passed, 9 total"
CARGO = "test cart::empty ... FAILED\ntest result: FAILED. 8 passed; 1 failed"
CARGO_PASSED = "test result: ok. 9 passed; 0 failed"
JUNIT = "CartTest > empty() FAILED\n9 tests completed, 1 failed\nBUILD FAILED"
UNITTEST = "FAIL: test_empty (tests.test_cart.CartTest.test_empty)\nFAILED (failures=1)"
UNITTEST_PASSED = "Ran 9 tests in 0.1s\n\nOK"
CRASH_START = 'Traceback (most recent call last):\n  File "test_cart.py", line 3\n'
CRASH = f"{CRASH_START}AssertionError"
NO_NUMPY = f"{CRASH_START}ModuleNotFoundError: No module named 'numpy'"
SYNTAX_ERROR = '  File "a.py", line 1\n    def (\n        ^\nSyntaxError: invalid syntax'


def rerun(first, output, second, passed=""):
    return [sh(first, output, 1), CODE, sh(second, passed)]


FIXED = {
    "a wider run fails only elsewhere": [
        ONE,
        CODE,
        sh("pytest tests/test_cart.py", f"{TOTAL}1 failed, 8 passed in 0.1s", 1),
        CODE,
        TOTAL_PASSES,
    ],
    "a shorter filter": rerun(
        "go test -run TestCartEmpty ./cart", GO_CUT, "go test -run TestCart ./cart", GO_PASSED
    ),
    "the class of the test": rerun(
        "pytest t/test_a.py::TestA::test_b",
        "1 failed in 1s",
        "pytest t/test_a.py::TestA",
        "2 passed",
    ),
    "a shorter filter of cargo": rerun(
        "cargo test cart::empty", CARGO, "cargo test cart", CARGO_PASSED
    ),
    "a long option's filter": rerun(
        "bun test --test-name-pattern empty", " 1 fail", "bun test src", " 9 pass\n 0 fail"
    ),
    "jest by pattern": rerun("npx jest", JEST, "npx jest --testPathPattern=cart", JEST_PASSED),
    "gradle's module": rerun("./gradlew :app:test", JUNIT, "./gradlew test", "BUILD SUCCESSFUL"),
    "gradle's variant": rerun(
        "./gradlew testDebugUnitTest", JUNIT, "./gradlew test", "BUILD SUCCESSFUL"
    ),
    "gradle's class": rerun(
        "./gradlew test", JUNIT, "./gradlew test --tests shop.CartTest", "BUILD SUCCESSFUL"
    ),
    "gradle's glob": rerun(
        "./gradlew test", JUNIT, "./gradlew test --tests '*.CartTest'", "BUILD SUCCESSFUL"
    ),
    "gradle's compiler": rerun(
        "./gradlew compileKotlin",
        "e: file:///a/Cart.kt:3:1 No",
        "./gradlew build",
        "BUILD SUCCESSFUL",
    ),
    "unittest's discovery": rerun(
        "python -m unittest tests.test_cart",
        UNITTEST,
        "python -m unittest discover -s tests",
        UNITTEST_PASSED,
    ),
    "unittest's module": rerun(
        "python -m unittest", UNITTEST, "python -m unittest tests.test_cart", UNITTEST_PASSED
    ),
    "unittest, then pytest": rerun(
        "python -m unittest tests.test_cart", UNITTEST, "pytest tests/", "9 passed in 1s"
    ),
    "django's app": rerun(
        "python manage.py test shop.tests.CartTest",
        UNITTEST,
        "python manage.py test shop",
        UNITTEST_PASSED,
    ),
    "a test file, then pytest": rerun("python test_cart.py", CRASH, "pytest", "9 passed in 1s"),
    "a test file from its folder": rerun(
        "python tests/test_cart.py", CRASH, "cd tests && python test_cart.py"
    ),
    "rspec's line": rerun(
        "rspec spec/cart_spec.rb:12",
        "1 example, 1 failure",
        "rspec spec/cart_spec.rb",
        "9 examples, 0 failures",
    ),
    "rspec's other line": rerun(
        "rspec spec/cart_spec.rb:12",
        "1 example, 1 failure",
        "rspec spec/cart_spec.rb:14",
        "1 example, 0 failures",
    ),
    "another simulator": rerun(
        "xcodebuild test -scheme A -destination a -sdk iphoneos",
        "** TEST FAILED **",
        "xcodebuild test -scheme A -destination b -derivedDataPath out",
        "** TEST SUCCEEDED **",
    ),
    "another image's tag": rerun(
        "docker build -t shop:one .", "ERROR: failed to solve: no", "docker build -t shop:two ."
    ),
    "a compiler's other options": rerun(
        "gcc a.c -o a", "a.c:3:1: error: no", "gcc a.c -I inc -o b"
    ),
    "paths relative to the target": rerun(
        "dart analyze test/cart/",
        "  error - data/cart_test.dart:3:1 - Wrong. - wrong\n",
        "dart analyze test/cart/data/",
        "No issues found!",
    ),
    "cargo's package": rerun("cargo test -p cart", CARGO, "cargo test --workspace", CARGO_PASSED),
    "cargo's binary": rerun(
        "cargo build --bin shop", "error[E0425]: no\n --> src/main.rs:3:1", "cargo build --release"
    ),
    "another build folder": rerun("cmake --build out", "a.c:3:1: error: no", "cd out && make -j 4"),
    "make's jobs": rerun("make -j4", "a.c:3:1: error: no", "make -j$(nproc)"),
    "ctest's folder": rerun(
        "ctest --test-dir out", "50% tests passed, 1 tests failed", "cd out && ctest"
    ),
    "in a container": rerun(
        "pytest", f"{EMPTY}1 failed in 1s", "docker compose exec web pytest", "9 passed"
    ),
    "the failing folder is deleted": rerun("pytest old/test_a.py", "1 failed in 1s", "rm -rf old"),
    "a wildcard deletes the test": rerun("python test_cart.py", CRASH, "rm test_c*.py"),
    "a throwaway Go test is deleted": rerun("go test -run TestTry .", GO_CUT, "rm try_test.go"),
    "the worktree is removed": rerun("cd ../fix && npm test", JEST, "git worktree remove ../fix"),
    "tests load the file": rerun("python -m py_compile a.py", SYNTAX_ERROR, "pytest", "9 passed"),
    "maven runs it": rerun("mvn compile", "COMPILATION ERROR", "mvn spring-boot:run", "Started"),
    "make installs it": rerun("make", "a.c:3:1: error: no", "make install"),
    "compose builds it": rerun(
        "docker compose build", "ERROR: failed to solve: no", "docker compose up -d --build"
    ),
    "a script builds it": rerun(
        "npm run build", "Failed to compile.", "npm run deploy", "Route (app)"
    ),
    "a loop over scripts": rerun(
        "python test_cart.py", CRASH, "for f in test_*; do python $f; done"
    ),
    "the changed files": rerun(
        "ruff check a.py", "a.py:1:1: F401 x", "ruff check $(git diff --name-only)"
    ),
    "the home folder in full": rerun(
        "cd ~/other && pytest", "1 failed in 1s", "cd /home/dev/other && pytest", "9 passed"
    ),
}
STILL_FAILING = {
    "another folder is deleted": rerun("pytest", f"{EMPTY}1 failed in 1s", "rm -rf dist *.log"),
    "another script runs": rerun("npm run build", "Failed to compile.", "npm run seed", "Done"),
    "it passes on the main branch": rerun(
        "npm test", JEST, "git checkout main && npm test; git checkout fix", JEST_PASSED
    ),
    "it fails after a merge": [
        sh("git checkout main && git merge fix && npm test; git checkout next", JEST)
    ],
    "a module of the project is missing": [
        sh("python test_cart.py", f"{CRASH_START}ModuleNotFoundError: No module named 'a.b'", 1)
    ],
    "tsc finds a real error in a file": [sh("npx tsc a.ts", "a.ts(3,1): error TS2322: Wrong.", 2)],
    "a wider run stops at another failure": [
        ONE,
        CODE,
        sh("pytest -x tests/test_cart.py", f"{TOTAL}1 failed, 2 passed in 0.1s", 1),
        CODE,
        TOTAL_PASSES,
    ],
    "a wider run fails there too": [
        ONE,
        CODE,
        sh("pytest tests/test_cart.py", f"{EMPTY}{TOTAL}2 failed, 7 passed in 0.1s", 1),
        CODE,
        TOTAL_PASSES,
    ],
    "a longer filter": rerun(
        "go test -run TestCart ./cart",
        f"--- FAIL: TestCartTotal (0s)\n{GO_CUT}",
        "go test -run TestCartEmpty ./cart",
        GO_PASSED,
    ),
    "a build of something else": [TSC, CODE, sh("npm run build-icons")],
    "another test file": rerun("python test_cart.py", CRASH, "python test_tax.py"),
    "another module": rerun(
        "python -m unittest tests.test_cart",
        UNITTEST,
        "python -m unittest tests.test_tax",
        UNITTEST_PASSED,
    ),
    "another class": rerun(
        "./gradlew test", JUNIT, "./gradlew test --tests shop.TaxTest", "BUILD SUCCESSFUL"
    ),
    "jest by another pattern": rerun(
        "npx jest", JEST, "npx jest --testPathPattern=tax", JEST_PASSED
    ),
    "xcode on another class": rerun(
        "xcodebuild test",
        "Test case 'CartTests.testEmpty()' failed\n** TEST FAILED **",
        "xcodebuild test -only-testing:ShopTests/TaxTests",
        "** TEST SUCCEEDED **",
    ),
}


@pytest.fixture
def is_red(tmp_path):
    def of(steps):
        with History.open(save(tmp_path / "exports", export(*steps, "Here."))) as history:
            return any(check.outcome == "fail" for check in history.recap("latest").checks)

    return of


@pytest.mark.parametrize("steps", FIXED.values(), ids=list(FIXED))
def test_a_failure_that_ran_again_is_over(is_red, steps):
    assert is_red(steps[:1])
    assert not is_red(steps)


@pytest.mark.parametrize("steps", STILL_FAILING.values(), ids=list(STILL_FAILING))
def test_a_failure_that_did_not_run_again_stays(is_red, steps):
    assert is_red(steps)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("python test_cart.py", NO_NUMPY),
        (
            "python -m unittest",
            f"ImportError: Failed to import test module: test_cart\n{NO_NUMPY}\nFAILED (errors=1)",
        ),
        ("node cart.test.js", "Error: Cannot find module 'express'\n  at (/a/cart.test.js:1:17)"),
        ("npx tsc a.tsx", "a.tsx(1,1): error TS17004: Cannot use JSX without the '--jsx' flag."),
        ("git switch --detach HEAD~1; npm test; git switch -", JEST),
    ],
)
def test_a_run_that_never_reached_the_work_has_not_failed(is_red, command, output):
    assert not is_red([CODE, sh(command, output, 1)])
