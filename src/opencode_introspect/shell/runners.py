"""The programs that agents run, as data. A new runner also needs its marks in the review.

An entry is a program, then the subcommands or options that it needs, if any.
"""

from typing import Literal

from opencode_introspect.review.results import CheckKind

#: What a command does. `program` runs the user's code, or may; `look` changes and proves nothing;
#: `chore` changes the surroundings and proves nothing; `tidy` is a formatter that rewrites files.
Role = CheckKind | Literal["program", "look", "chore", "tidy"]

#: By language. Runs of two languages never stand in for each other.
RUNNERS: dict[str, dict[Role, str]] = {
    "python": {
        "test": "pytest, py.test, unittest, nose2, manage.py test, django-admin test, hatch test",
        "lint": "ruff, ruff check, flake8, pylint, pyflakes, pycodestyle, bandit, manage.py check",
        "format": """ruff format --check, ruff format --diff, black --check, isort --check,
            isort --check-only""",
        "types": "mypy, pyright, basedpyright, ty check, pyrefly check, py_compile, compileall",
        "build": "uv build, poetry build, hatch build, sphinx-build, mkdocs build",
        "task": "tox, nox",
        "tidy": "ruff format, black, isort, autopep8, yapf",
        "look": "json.tool, ruff rule, ruff config",
    },
    "js": {
        "test": """vitest, jest, mocha, ava, tap, jasmine, playwright test, cypress run, bun test,
            node --test, tsx --test, deno test, ng test, react-scripts test, karma start""",
        "lint": """eslint, oxlint, biome check, biome lint, biome ci, stylelint, next lint, knip,
            ng lint, deno lint, expo lint, ultracite check""",
        "format": """prettier --check, prettier -c, oxfmt --check, biome format, dprint check,
            deno fmt --check""",
        "types": """tsc, tsgo, vue-tsc, svelte-check, astro check, deno check, nuxi typecheck,
            nuxt typecheck, node --check, node -c""",
        "build": """next build, vite build, astro build, nuxt build, nuxi build, ng build, webpack,
            nest build, rollup, esbuild, tsup, tsdown, bun build, react-scripts build""",
        "tidy": "prettier, oxfmt, biome format --write, dprint fmt, deno fmt",
        "look": "vitest list",
        "chore": """playwright install, shadcn, prisma generate, svelte-kit sync, corepack enable,
            corepack prepare, corepack use, corepack install""",
    },
    "rust": {
        "test": "cargo test, cargo t, cargo nextest",
        "lint": "cargo clippy",
        "format": "cargo fmt --check, rustfmt --check",
        "types": "cargo check",
        "build": "cargo build, cargo b, rustc",
        "tidy": "cargo fmt, rustfmt",
    },
    "go": {
        "test": "go test, gotestsum, ginkgo",
        "lint": "go vet, golangci-lint run, staticcheck",
        "build": "go build",
        "tidy": "go fmt, gofmt, goimports, gofumpt",
    },
    "dotnet": {
        "test": "dotnet test, dotnet vstest",
        "format": "dotnet format --verify-no-changes, csharpier check",
        "build": "dotnet build, dotnet publish, dotnet msbuild, msbuild",
        "tidy": "dotnet format, csharpier",
    },
    "jvm": {"lint": "ktlint, detekt", "build": "javac, kotlinc, scalac"},
    "php": {
        "test": "phpunit, pest, paratest, artisan test, codecept run, behat",
        "lint": "phpcs",
        "format": "pint --test, php-cs-fixer check, php-cs-fixer fix --dry-run",
        "types": "phpstan, psalm, php -l",
        "tidy": "pint, php-cs-fixer fix, phpcbf",
    },
    "ruby": {
        "test": "rspec, rails test, cucumber",
        "lint": "rubocop, standardrb, brakeman",
        "types": "srb tc, steep check, ruby -c",
    },
    "elixir": {
        "test": "mix test",
        "lint": "mix credo",
        "format": "mix format --check-formatted",
        "types": "mix dialyzer",
        "build": "mix compile",
        "tidy": "mix format",
    },
    "native": {
        "test": "ctest, swift test, flutter test, dart test, zig test, xcodebuild test",
        "lint": "flutter analyze, dart analyze, swiftlint",
        "build": """gcc, g++, clang, clang++, cmake --build, ninja, swift build, flutter build,
            zig build, xcodebuild""",
    },
    "shell": {"test": "bats, invoke-pester", "lint": "shellcheck", "types": "bash -n, sh -n"},
    "docker": {"build": "docker build, docker compose build, docker-compose build"},
    "": {
        "task": "pre-commit run, prek run, lefthook run",
        "look": """ls, dir, cat, bat, head, tail, less, more, grep, egrep, rg, ag, find, fd, tree,
            wc, sort, uniq, cut, tr, awk, sed, jq, yq, diff, cmp, file, stat, du, df, pwd, echo,
            printf, which, where, whereis, type, test, [, [[, true, false, :, date, sleep, ps, nl,
            lsof, netstat, ss, pgrep, whoami, uname, hostname, printenv, basename, dirname, xxd, od,
            realpath, readlink, strings, column, md5sum, sha256sum, shasum, export, set, unset, tee,
            source, ., exit, wait, for, done, fi, esac, case, read, git, gh, glab, jj, opencode, cd,
            pushd, popd, chdir, findstr, tasklist, select, sls, gci, gc, foreach, %, ?, try, catch,
            finally, throw, return, elseif, command -v, docker ps, docker images, clear, seq,
            disown, jobs, ping, nslookup, dig, ssh-keygen, ssh-keyscan, test-netconnection, man""",
        "chore": """rm, rmdir, rd, del, ri, mv, move, ren, cp, copy, xcopy, robocopy, rsync, mkdir,
            md, touch, chmod, chown, ln, kill, pkill, killall, taskkill, fuser, tar, zip, unzip,
            scp, apt, apt-get, dnf, brew, winget, choco, scoop, pip, pip3, venv, gem, rustup, nvm,
            fnm, remove-item, move-item, copy-item, new-item, rename-item, stop-process,
            set-content, add-content, out-file, expand-archive, compress-archive, code, patch""",
        "program": "gh run watch, gh pr checks, gh run view",
    },
}

#: PowerShell's commands with these verbs only look.
LOOKING_VERBS = tuple(
    """get- select- where- foreach- write- out- format- sort- measure- test-path join- split-
    resolve- convert set-location push-location pop-location start-sleep tee- compare-""".split()
)

#: Programs that run named scripts or goals, with their language. The name tells the kind of check.
SCRIPT_RUNNERS = {
    "js": "npm pnpm yarn bun deno turbo nx lerna vp",
    "jvm": "mvn mvnw gradle gradlew sbt ant lein",
    "python": "uv poetry pdm hatch pipenv poe pixi conda",
    "php": "composer",
    "ruby": "rake bundle",
    "elixir": "mix",
    "rust": "cargo",
    "go": "go",
    "dotnet": "dotnet",
    "": "make just task mise moon bazel",
}
#: Their own subcommands, which name no script.
CHORES = frozenset(
    """install i add remove rm uninstall update up upgrade link unlink init new create sync lock
    prune dedupe rebuild publish pack version get mod restore require dump-autoload clean venv pip
    approve-builds deps.get deps.compile use trust sln cache store config pkg""".split()
)
LOOK_UPS = frozenset(
    """view info show list ls why outdated audit search tree metadata env doc help whoami root bin
    tasks explain pm which query dependencies dependency:tree""".split()
)
#: Where these differ from what the name suggests.
OWN_GOALS: dict[str, Role] = {"npm ci": "chore", "npm t": "test", "make": "build"}
OWN_GOALS |= {"mvn install": "task", "mvnw install": "task", "yarn": "chore", "rake": "task"}
OWN_GOALS |= {"go run": "program", "cargo run": "program", "dotnet run": "program"}

#: The first row with a piece of a script's name decides what the script is.
SCRIPT_NAMES: tuple[tuple[Role, str], ...] = (
    ("program", "start serve seed migrate deploy setup prepare reset generate gen report"),
    ("types", "typecheck typechecks types type tsc mypy pyright dialyzer phpstan"),
    ("lint", "lint eslint oxlint biome clippy ruff rubocop credo checkstyle detekt ktlint vet"),
    ("tidy", "format fmt prettier spotless"),
    ("test", "test tests spec e2e coverage vitest jest pytest unit"),
    ("build", "build compile package assemble bundle"),
    ("task", "check checks ci verify validate qa quality precommit all gate"),
)

#: Words that only start the command after them, with those of their options that take a value.
WRAPPERS = {
    "npx": "-p --package",
    "timeout": "-s -k",
    "sudo": "-u",
    "env": "-u",
    "nice": "-n",
    "xargs": "-n -P -I -L",
    "dotenv": "-e",
    "uvx": "--from --with --python",
    "coverage": "--source",
} | dict.fromkeys(
    """bunx pnpx time nohup exec command cross-env xvfb-run stdbuf setsid gtimeout rtk c8 nyc if
    then else elif do while until ! call corepack""".split(),
    "",
)
#: Each runs a file, a module after `-m`, or text after one of `INLINE`.
INTERPRETERS = frozenset("python py node tsx ts-node php ruby perl".split())
INLINE = frozenset(("-c", "-e", "-r", "-p", "--eval", "-"))
SHELLS = frozenset("bash sh zsh dash cmd powershell pwsh wsl".split())

#: Options whose value is the folder to work in, a package of the project, or a filter on tests.
FOLDER_OPTIONS = frozenset("-C --prefix --cwd --dir --directory --manifest-path --root".split())
PACKAGE_OPTIONS = frozenset("--filter -F --workspace -p --package --project -pl workspace".split())
FILTER_OPTIONS = frozenset("-k -t -g -run --grep --testNamePattern --tests".split())
VALUE_OPTIONS = frozenset(
    """-c --config --reporter --timeout --testTimeout --workers --maxWorkers -j -n --with --python
    --extra --group --tb --max-warnings --format --output-format --features --target --tsconfig -o
    --pool --environment --mode --ext --configuration --import --require --env-file --outDir --lib
    --module --moduleResolution --jsx --ignore --exclude --threshold --output --seed --retries
    --verbosity --logger --cov --maxfail --deselect""".split()
)
#: With one of these a runner only describes itself.
DESCRIBING = frozenset(
    """--version -V -version --help -h --init --list --listTests --collect-only --co --showConfig
    --show-config --print-config --listFilesOnly --explain""".split()
)
#: What a passing run of these proves besides its own kind, as they compile first.
COMPILED = frozenset(("rust", "go", "dotnet", "jvm", "elixir", "native"))
#: Builds that check no types.
BUNDLERS = ("vite", "esbuild", "rollup", "webpack", "bun", "astro", "tsup", "tsdown")
#: Builds that print nothing when all is well.
QUIET_COMPILERS = ("go", "javac", "gcc", "g++", "clang", "clang++", "rustc")
