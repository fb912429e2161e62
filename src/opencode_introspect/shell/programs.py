"""Identify the program that each command really runs, and what it is for.

For example, `cd web && CI=1 npx vitest run cart` runs the test runner `vitest` in `web`, with the
target `cart`.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import dropwhile, pairwise
from typing import NamedTuple

from opencode_introspect.model import paths
from opencode_introspect.shell import runners, syntax
from opencode_introspect.shell.runners import Role

CHECK_KINDS = ("test", "lint", "format", "types", "build", "task")
# A script with such a word anywhere in its name is a check. `check-ports.sh` need not be one.
_NAMED_KINDS = ("test", "lint", "types")
_MAX_WRAPPERS = 8
_CHANGES_FOLDER = ("cd", "chdir", "pushd", "set-location", "push-location", "sl")
_RETURNS_TO_FOLDER = ("popd", "pop-location")
_RUN_WORDS = ("run", "run-script", "run-many", "affected", "exec", "dlx", "x", "task", "tool", "do")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=|\$[\w:]+=")
_PROGRAM_SUFFIX = re.compile(r"\.(exe|cmd|bat|phar)$|(?<=^python)[\d.]+$|(?<=.)@[\w.^~-]+$")
_PROJECT_FILE = re.compile(r"(?:tsconfig[\w.-]{0,40}\.json|[\w.-]{1,80}\.(?:slnx?|[cf]sproj))$")
_TEST_FILE = re.compile(r"^test_.*\.py$|[._](test|spec)\.(?!exe)\w+$")
_CHECK_SCRIPT = re.compile(r"(?:check|ci|build)\.(?:sh|ps1|bat|cmd)|run[_-]tests?\.\w+")
_TEST_SCRIPT = re.compile(r"(?:^|/)tests?/(?:run|all|smoke)[\w.-]*$")
_SHELL_SCRIPT = re.compile(r"\.(?:sh|bash|zsh|fish|ps1|bat|cmd)$|/[\w-]+$")
_SCRIPT_RUNNER_LANGUAGES = {
    program: language
    for language, programs in runners.SCRIPT_RUNNERS.items()
    for program in programs.split()
}


class Invocation(NamedTuple):
    """A command, with the program that it runs once wrappers such as `npx` are removed."""

    command: syntax.Command
    role: Role
    program: str
    arguments: tuple[str, ...]
    folder: str
    language: str = ""
    #: The name of the script or goal, if it runs one. The script's content is not known.
    script: str = ""
    #: The files, packages and filters that narrow it.
    targets: tuple[str, ...] = ()
    #: The targets, or their ends, that choose tests by name.
    test_names: tuple[str, ...] = ()
    #: What it leaves out: the names of files or tests, and options such as `--lib`.
    exclusions: tuple[str, ...] = ()

    @property
    def is_check(self) -> bool:
        return self.role in CHECK_KINDS

    @property
    def shows_ci(self) -> bool:
        """It runs nothing itself, but shows how the checks on a server went."""
        return self.language == "ci"

    @property
    def text(self) -> str:
        return " ".join(dropwhile(runners.KEYWORDS.__contains__, self.command.words))


@lru_cache(maxsize=512)
def parse_line(line: str, folder: str, windows: bool, depth: int = 0) -> tuple[Invocation, ...]:
    """Return the commands of a line in order, each with the folder that it runs in."""
    calls: list[Invocation] = []
    previous_folders: list[str] = []
    folder_by_subshell: dict[tuple[int, ...], str] = {(): folder}
    for command in syntax.split(line, windows=windows):
        # A subshell starts in the folder of the shell around it.
        subshell = command.subshells
        while subshell not in folder_by_subshell:
            subshell = subshell[:-1]
        folder = folder_by_subshell[subshell]

        call = identify(command, command.words, folder)
        inner_line = _inner_line(call) if depth < 2 else None
        if inner_line and (nested := parse_line(inner_line, call.folder, windows, depth + 1)):
            *others, last = nested
            last_command = last.command._replace(operator=command.operator)
            calls += [*others, last._replace(command=last_command)]
            continue

        if calls and _only_formats_output(call, of=calls[-1]):
            call = call._replace(role="inspect")
        calls.append(call)
        targets = [word for word in call.arguments if word[:1] != "-" and word.lower() != "/d"]
        if call.program in _CHANGES_FOLDER and targets:
            previous_folders.append(folder)
            folder_by_subshell[command.subshells] = resolve(targets[0], folder)
        elif previous_folders and (
            call.program in _RETURNS_TO_FOLDER or command.words == ("cd", "-")
        ):
            folder_by_subshell[command.subshells] = previous_folders.pop()
    return tuple(calls)


@lru_cache(maxsize=512)
def resolve(path: str, folder: str) -> str:
    """Make a path absolute. On Windows, also accept `/c/` and `/mnt/c/` for `C:/`."""
    if paths.is_windows(folder) and (drive := re.match(r"(?:/mnt)?/([a-zA-Z])/", path)):
        path = f"{drive[1]}:/{path[drive.end() :]}"
    return paths.resolve(path or ".", folder)


def _only_formats_output(call: Invocation, *, of: Invocation) -> bool:
    """Tell whether a command is a script that reads an answer, as in `gh api | python -c`."""
    is_inline = call.program in runners.INTERPRETERS and not call.targets
    return is_inline and of.command.operator == "|" and of.program in ("gh", "git")


def _inner_line(call: Invocation) -> str | None:
    """Return the command line that a shell is given, as in `bash -c "…"`."""
    if call.program in runners.SHELLS:
        for index, word in enumerate(call.arguments):
            if word.lower() in ("-c", "-lc", "-ec", "/c", "-command"):
                return " ".join(call.arguments[index + 1 :])
    return None


@cache
def _runner_entries() -> dict[str, list[tuple[list[str], Role, str]]]:
    """Map each program to its entries' required words, role and language, longest entry first."""
    table: dict[str, list[tuple[list[str], Role, str]]] = {}
    for language, roles in runners.RUNNERS.items():
        for role, entries in roles.items():
            for program, *required in map(str.split, entries.split(",")):
                table.setdefault(program, []).append((required, role, language))
    return {name: sorted(rows, key=lambda row: -len(row[0])) for name, rows in table.items()}


def _program_name(word: str) -> str:
    """Return a program's name without its folder, its extension and its version."""
    return _PROGRAM_SUFFIX.sub("", paths.last_name(word[-200:]).lower())


def identify(command: syntax.Command, words: Sequence[str], folder: str) -> Invocation:
    """Identify the program that some words of a command run, removing one wrapper at a time."""
    call = Invocation(command=command, role="inspect", program="", arguments=(), folder=folder)
    for _ in range(_MAX_WRAPPERS):
        if len(words) > 1 and words[0].startswith("$") and words[1] in ("=", "+="):
            words = _assigned_command(words[2:])
        words = list(dropwhile(_ASSIGNMENT.match, words))
        if not words:
            return call
        call = call._replace(program=_program_name(words[0]), arguments=tuple(words[1:]))
        call, words = _classify(call, words[0])
        if not words:
            break
    asks_version = call.arguments in (("-v",), ("version",))
    asks_for_help = asks_version or not runners.HELP_OPTIONS.isdisjoint(call.arguments)
    # The user's own program does start, even if only to print its help.
    is_users_program = call.role == "program" and (
        call.script or any("." in target for target in call.targets)
    )
    return call._replace(role="inspect") if asks_for_help and not is_users_program else call


def _assigned_command(words: Sequence[str]) -> Sequence[str]:
    """Return the words after PowerShell's `$name =` if they are a command, and not a value."""
    return words if len(words) > 1 and re.fullmatch(r"[\w$-]+", words[0]) else ()


def _classify(call: Invocation, program_path: str) -> tuple[Invocation, Sequence[str]]:
    """Give a call its role, or find the command that it wraps.

    Return the call and the words of the wrapped command. Those are empty once the role is known.
    """
    program, arguments = call.program, call.arguments
    positional = [arguments[index] for index in _positional_indexes(arguments)]
    for required, role, language in _runner_entries().get(program, ()):
        subcommands = [word for word in required if not word.startswith("-")]
        if positional[: len(subcommands)] == subcommands and all(
            word in arguments for word in required
        ):
            call = call._replace(role=role, language=language)
            return _with_scope(call, positional[len(subcommands) :]), ()
    if program in runners.WRAPPERS:
        verbs = runners.WRAPPER_VERBS.get(program, ())
        if len(arguments) > 1 and arguments[0] in verbs:
            arguments = arguments[1:]
        return call, _wrapped_command(arguments, runners.WRAPPERS[program].split())
    if program in _SCRIPT_RUNNER_LANGUAGES:
        return _classify_script(call)
    if program in runners.INTERPRETERS:
        if "-m" in arguments[:4]:
            return call, arguments[arguments.index("-m") + 1 :]
        if not runners.INLINE_CODE_OPTIONS.isdisjoint(arguments[:2]):
            return call._replace(role="program"), ()
        if positional:  # The file may be a runner, as in `node node_modules/jest/bin/jest.js`.
            file = positional[0]
            runner = re.sub(r"\.[cm]?js$", "", file) if "node_modules" in file else file
            if is_runner(runner):
                return call, (runner, *arguments[arguments.index(file) + 1 :])
    if program in ("docker", "docker-compose") and {"exec", "run"}.intersection(positional[:2]):
        for index in range(2, len(arguments)):
            if is_runner(arguments[index]):
                return call, arguments[index:]
    if "--" in arguments[:-1] and is_runner(arguments[arguments.index("--") + 1]):
        return call, arguments[arguments.index("--") + 1 :]  # As in `doppler run -- pytest`.
    return _classify_unknown(call, program_path, positional), ()


def _classify_unknown(call: Invocation, program_path: str, positional: list[str]) -> Invocation:
    """Give a role to a program that is in none of the tables, from the name of its file."""
    program = call.program
    # In PowerShell a bare string, variable or number is a statement too.
    is_value = not re.fullmatch(r"[^\W\d][\w.+-]*", program)
    if program.startswith(runners.INSPECTING_VERBS) or (
        is_value and not _looks_like_arguments(call.arguments)
    ):
        return call._replace(role="inspect")
    runs_a_file = program in runners.INTERPRETERS or program in runners.SHELLS
    files = positional[:1] if runs_a_file else [program_path]
    name = paths.last_name(files[0][-200:]) if files else ""
    path = files[0][-200:] if files else ""
    role: Role = "test" if _TEST_SCRIPT.search(path) else _script_role(name)
    # A program that was just built into a temporary folder may have any name.
    is_script = bool(_SHELL_SCRIPT.search(path)) and not path.startswith("/tmp/")
    if _CHECK_SCRIPT.fullmatch(name) or (is_script and role in _NAMED_KINDS):
        call = call._replace(role=role, script=name)
        return _with_scope(call, positional[1:] if runs_a_file else positional)
    role = "test" if _TEST_FILE.search(name) else "program"
    return call._replace(role=role, targets=tuple(files))


def _looks_like_arguments(arguments: Sequence[str]) -> bool:
    return any(word.startswith("--") or "." in word for word in arguments)


def is_runner(word: str) -> bool:
    """Tell whether a word names a known checker, script runner or interpreter."""
    name = _program_name(word)
    known = any(language for _, _, language in _runner_entries().get(name, ()))
    return (
        known or name in _SCRIPT_RUNNER_LANGUAGES or name in runners.INTERPRETERS or name == "npx"
    )


def _wrapped_command(arguments: Sequence[str], options_with_value: list[str]) -> Sequence[str]:
    """Skip a wrapper's own options and numbers, and return the command after them."""
    for index, word in enumerate(arguments):
        is_value = index > 0 and arguments[index - 1] in options_with_value
        if not (is_value or word[:1] == "-" or word[:1].isdecimal() or word in ("run", "{}")):
            return arguments[index:]
    return ()


def _positional_indexes(arguments: Sequence[str]) -> Iterator[int]:
    """Yield the index of each word that is neither an option nor an option's value."""
    is_value = False
    for index, word in enumerate(arguments):
        takes_value = not is_value and (
            word in runners.VALUE_OPTIONS
            or word in runners.FOLDER_OPTIONS
            or word in runners.PACKAGE_OPTIONS
            or word in runners.FILTER_OPTIONS
            or word in runners.EXCLUDING_OPTIONS
        )
        if not (is_value or takes_value or word[:1] in "-+" or word in ("true", "false")):
            yield index
        is_value = takes_value


def _with_scope(call: Invocation, positional: Sequence[str]) -> Invocation:
    """Set a check's folder and targets from its options and its remaining arguments."""
    if call.shows_ci or not (call.is_check or call.role == "program"):
        return call
    exclusions = []
    targets = [*call.targets, *positional]
    test_names = [target.rpartition("::")[2] for target in targets if "::" in target]
    folder = call.folder
    for word, following in pairwise([*call.arguments, ""]):
        option, equals, attached = word.partition("=")
        value = attached if equals else following
        if option in runners.FOLDER_OPTIONS and value:
            folder = resolve(value.removesuffix("Cargo.toml"), folder)
        elif option in runners.PACKAGE_OPTIONS or option in runners.FILTER_OPTIONS:
            targets.append(value)
            if option in runners.FILTER_OPTIONS or call.program == "dotnet":
                test_names.append(value)
        elif option in runners.EXCLUDING_OPTIONS:
            exclusions.append(value)
        elif option in runners.PARTIAL_OPTIONS and call.role == "test":
            exclusions.append(option)

    narrowing = []
    for target in targets:
        target = target.replace("\\", "/").removeprefix("./").removesuffix("...")
        target = _PROJECT_FILE.sub("", target).rstrip("/")
        if target not in ("", ".", "run"):
            narrowing.append(target)
    return call._replace(
        folder=folder,
        targets=tuple(dict.fromkeys(narrowing)),
        test_names=tuple(test_names),
        exclusions=tuple(exclusions),
    )


def _classify_script(call: Invocation) -> tuple[Invocation, Sequence[str]]:
    """Do the work of `_classify` for a package manager or a task runner."""
    program, arguments = call.program, call.arguments
    call = call._replace(language=_SCRIPT_RUNNER_LANGUAGES[program])
    indexes = list(_positional_indexes(arguments))
    if program == "npm" and "-w" in arguments[:-1]:  # Only npm's `-w` takes a value.
        workspace_index = arguments.index("-w") + 1
        call = call._replace(targets=(arguments[workspace_index],))
        indexes = [index for index in indexes if index != workspace_index]
    positional = [arguments[index] for index in indexes]
    first = positional[0] if positional else ""
    cleans_first = first == "clean" and len(positional) > 1  # As in `mvn clean install`.

    goal = positional[1] if cleans_first else first
    if role := runners.SPECIAL_COMMANDS.get(f"{program} {goal}".strip()):
        return _with_scope(call._replace(role=role, script=first or program), ()), ()

    verb = first if first in _RUN_WORDS else ""
    if verb or cleans_first:
        indexes, positional = indexes[1:], positional[1:]
    if program == "mise" and verb in ("exec", "x") and "--" in arguments:
        return call, arguments[arguments.index("--") + 1 :]
    if program in ("bun", "deno") and not {"-e", "--eval", "eval"}.isdisjoint(arguments[:1]):
        return call._replace(role="program"), ()
    if verb in ("run-many", "affected") and "-t" in arguments[:-1]:
        name = arguments[arguments.index("-t") + 1]
        return call._replace(role=_script_role(name), script=name), ()
    if not positional:
        return call._replace(role="program" if verb else "inspect"), ()

    name = positional[0]
    is_local = any(word.startswith(".") for word in arguments)
    if name == "install" and program in ("go", "cargo") and is_local:  # It compiles the project.
        return _with_scope(call._replace(role="build"), positional[1:]), ()
    if not verb and name in runners.SETUP_SUBCOMMANDS:
        return call._replace(role="setup"), ()
    if not verb and name in runners.INSPECTING_SUBCOMMANDS:
        return call._replace(role="inspect"), ()
    if is_runner(name) or verb in ("exec", "dlx", "x"):
        wrapper = call._replace(role="program", arguments=arguments[: indexes[0]])
        return _with_scope(wrapper, ()), arguments[indexes[0] :]
    is_file = re.search(r"\.\w{1,3}$", name) and ":" not in name
    if is_file:
        return call._replace(role="program", targets=(name,)), ()
    return _classify_goals(call, verb, positional), ()


def _classify_goals(call: Invocation, verb: str, positional: list[str]) -> Invocation:
    """Give a role to a call of named scripts, such as `npm run lint` or `make lint test`."""
    name = positional[0]
    check_goals = []
    if call.language in ("", "jvm") or call.program == "turbo" or verb == "do":
        # These run several goals in one call. Others pass the later words on to the script.
        check_goals = [word for word in positional if _script_role(word) in CHECK_KINDS]
    roles = {_script_role(goal) for goal in check_goals or [name]}
    role: Role = roles.pop() if len(roles) == 1 else "task"
    targets = [word for word in positional[1:] if "=" not in word and word not in check_goals]
    if call.program in ("moon", "nx") and ":" in name:
        targets.append(name.partition(":")[0])
    return _with_scope(call._replace(role=role, script=name), targets)


def name_words(name: str) -> set[str]:
    """Split a script's name, such as `test:unit` or `typeCheck`, into lower-case words."""
    return {piece.lower() for piece in re.findall(r"[A-Z]?[a-z0-9]+", name[:100])}


def _script_role(name: str) -> Role:
    """Guess a script's role from the words in its name."""
    words = name_words(name)
    for role, names in runners.SCRIPT_NAMES:
        if not words.isdisjoint(names.split()):
            return "format" if role == "reformat" and "check" in words else role
    return "program"
