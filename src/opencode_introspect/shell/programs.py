"""Find the program that a simple command really runs, and what for."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import dropwhile
from typing import NamedTuple

from opencode_introspect.model import paths
from opencode_introspect.shell import runners, syntax
from opencode_introspect.shell.runners import Role

CHECK_KINDS = ("test", "lint", "format", "types", "build", "task")
_MOST_WRAPPERS = 8
_MOVES = ("cd", "chdir", "pushd", "set-location", "push-location", "sl")
_RETURNS = ("popd", "pop-location")
_RUN_WORDS = ("run", "run-script", "run-many", "exec", "dlx", "x", "task", "tool", "do")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=|\$[\w:]+=")
_EXTENSION = re.compile(r"\.(exe|cmd|bat|phar)$|(?<=^python)[\d.]+$|(?<=.)@[\w.^~-]+$")
_PROJECT_FILE = re.compile(r"tsconfig[\w.-]{0,40}\.json$")
_TEST_FILE = re.compile(r"^test_.*\.py$|[._](test|spec)\.\w+$")
_CHECK_SCRIPT = re.compile(r"(?:run[_-])?(?:tests?|lint|check|ci|build)\.(?:sh|ps1|bat|cmd)")
_LANGUAGES = {p: name for name, all_ in runners.SCRIPT_RUNNERS.items() for p in all_.split()}


class Invocation(NamedTuple):
    """A simple command without its wrappers."""

    command: syntax.Command
    role: Role
    program: str
    arguments: tuple[str, ...]
    folder: str
    language: str = ""
    #: The name of the script or goal, if it runs one. What is inside is not known.
    script: str = ""
    #: The files, packages and filters that narrow it.
    targets: tuple[str, ...] = ()

    @property
    def is_check(self) -> bool:
        return self.role in CHECK_KINDS

    @property
    def text(self) -> str:
        return " ".join(self.command.words)


@lru_cache(maxsize=512)
def calls(line: str, folder: str, windows: bool, depth: int = 0) -> tuple[Invocation, ...]:
    """Each command of a line, in order, with the folder that it runs in."""
    found: list[Invocation] = []
    left: list[str] = []
    folders: dict[tuple[int, ...], str] = {(): folder}
    for command in syntax.split(line, windows=windows):
        around = command.subshells
        while around not in folders:
            around = around[:-1]
        folder = folders[around]
        call = identify(command, command.words, folder)
        inner = _inner_line(call) if depth < 2 else None
        if inner and (nested := calls(inner, call.folder, windows, depth + 1)):
            last = nested[-1]
            found += [*nested[:-1], last._replace(command=last.command._replace(then=command.then))]
            continue
        found.append(call)
        places = [word for word in call.arguments if word[:1] != "-" and word.lower() != "/d"]
        if call.program in _MOVES and places:
            left.append(folder)
            folders[command.subshells] = resolve(places[0], folder)
        elif left and (call.program in _RETURNS or command.words == ("cd", "-")):
            folders[command.subshells] = left.pop()
    return tuple(found)


@lru_cache(maxsize=512)
def resolve(path: str, folder: str) -> str:
    """As `paths.resolve`, knowing how Git Bash spells a drive."""
    if paths.is_windows(folder) and re.match(r"/[a-zA-Z]/", path):
        path = f"{path[1]}:{path[2:]}"
    return paths.resolve(path or ".", folder)


def _inner_line(call: Invocation) -> str | None:
    if call.program in runners.SHELLS:
        for n, word in enumerate(call.arguments):
            if word.lower() in ("-c", "-lc", "-ec", "/c", "-command"):
                return " ".join(call.arguments[n + 1 :])
    return None


@cache
def _entries() -> dict[str, list[tuple[list[str], Role, str]]]:
    """For each program: what else an entry needs, its role and its language. Longest first."""
    table: dict[str, list[tuple[list[str], Role, str]]] = {}
    for language, roles in runners.RUNNERS.items():
        for role, entries in roles.items():
            for program, *needs in map(str.split, entries.split(",")):
                table.setdefault(program, []).append((needs, role, language))
    return {name: sorted(rows, key=lambda row: -len(row[0])) for name, rows in table.items()}


def _name(word: str) -> str:
    return _EXTENSION.sub("", paths.last_name(word[-200:]).lower())


def identify(command: syntax.Command, words: Sequence[str], folder: str) -> Invocation:
    """The call that some words of a command make."""
    call = Invocation(command, "look", "", (), folder)
    for _ in range(_MOST_WRAPPERS):
        if len(words) > 1 and words[0][:1] == "$" and words[1] in ("=", "+="):
            words = _assigned(words[2:])
        words = list(dropwhile(_ASSIGNMENT.match, words))
        if not words:
            return call
        call = call._replace(program=_name(words[0]), arguments=tuple(words[1:]))
        call, words = _step(call, words[0])
        if not words:
            break
    asks_version = call.arguments in (("-v",), ("version",))
    describes = asks_version or not runners.DESCRIBING.isdisjoint(call.arguments)
    # The user's own program does start, even if only to print its help.
    is_own = call.role == "program" and (call.script or any("." in t for t in call.targets))
    return call._replace(role="look") if describes and not is_own else call


def _assigned(words: Sequence[str]) -> Sequence[str]:
    """What follows `$name =` in PowerShell, if it is a command and not a value."""
    return words if len(words) > 1 and re.fullmatch(r"[\w$-]+", words[0]) else ()


def _step(call: Invocation, spelled: str) -> tuple[Invocation, Sequence[str]]:
    """The call with its role, or else the words that it wraps."""
    program, arguments = call.program, call.arguments
    plain = [arguments[n] for n in _positions(arguments)]
    for needs, role, language in _entries().get(program, ()):
        named = [word for word in needs if word[0] != "-"]
        if plain[: len(named)] == named and all(word in arguments for word in needs):
            return _scoped(call._replace(role=role, language=language), plain[len(named) :]), ()
    if program in runners.WRAPPERS:
        return call, _wrapped(arguments, runners.WRAPPERS[program].split())
    if program in _LANGUAGES:
        return _script(call)
    if program in runners.INTERPRETERS:
        if "-m" in arguments[:4]:
            return call, arguments[arguments.index("-m") + 1 :]
        if not runners.INLINE.isdisjoint(arguments[:2]):
            return call._replace(role="program"), ()
        tool = "".join(plain[:1])
        tool = re.sub(r"\.[cm]?js$", "", tool) if "node_modules" in tool else tool
        if tool and _is_runner(tool):
            return call, (tool, *arguments[arguments.index(plain[0]) + 1 :])
    if program in ("docker", "docker-compose") and {"exec", "run"} & {*plain[:2]}:
        starts = (n for n, word in enumerate(arguments) if n > 1 and _is_runner(word))
        if start := next(starts, 0):
            return call, arguments[start:]
    # In PowerShell a bare string, variable or number is a statement too.
    is_value = not re.fullmatch(r"[^\W\d][\w.+-]*", program)
    if program.startswith(runners.LOOKING_VERBS) or (is_value and not _has_options(arguments)):
        return call._replace(role="look"), ()
    launches = program in runners.INTERPRETERS or program in runners.SHELLS
    file = plain[:1] if launches else [spelled]
    name = paths.last_name("".join(file)[-200:])
    if _CHECK_SCRIPT.fullmatch(name):
        return call._replace(role=_script_role(name), script=name), ()
    role = "test" if _TEST_FILE.search(name) else "program"
    return call._replace(role=role, targets=tuple(file)), ()


def _has_options(arguments: Sequence[str]) -> bool:
    return any(word.startswith("--") or "." in word for word in arguments)


def _is_runner(word: str) -> bool:
    name = _name(word)
    known = any(language for _, _, language in _entries().get(name, ()))
    return known or name in _LANGUAGES or name in runners.INTERPRETERS or name == "npx"


def _wrapped(arguments: Sequence[str], with_value: list[str]) -> Sequence[str]:
    for n, word in enumerate(arguments):
        is_value = n > 0 and arguments[n - 1] in with_value
        if not (is_value or word[:1] == "-" or word[:1].isdecimal() or word in ("run", "{}")):
            return arguments[n:]
    return ()


def _positions(arguments: Sequence[str]) -> Iterator[int]:
    """Where the words are that are neither an option nor its value."""
    is_value = False
    for n, word in enumerate(arguments):
        takes_value = not is_value and (
            word in runners.VALUE_OPTIONS
            or word in runners.FOLDER_OPTIONS
            or word in runners.PACKAGE_OPTIONS
            or word in runners.FILTER_OPTIONS
        )
        if not (is_value or takes_value or word[:1] in "-+" or word in ("true", "false")):
            yield n
        is_value = takes_value


def _scoped(call: Invocation, plain: Sequence[str]) -> Invocation:
    """Add what the options and the remaining words say of the call's scope."""
    if not call.is_check and call.role != "program":
        return call
    targets, folder = [*call.targets, *plain], call.folder
    for word, following in zip(call.arguments, (*call.arguments[1:], ""), strict=False):
        option, equals, value = word.partition("=")
        value = value if equals else following
        if option in runners.FOLDER_OPTIONS and value:
            folder = resolve(value.removesuffix("Cargo.toml"), folder)
        elif option in runners.PACKAGE_OPTIONS or option in runners.FILTER_OPTIONS:
            targets.append(value)
    spelled = (t.replace("\\", "/").removeprefix("./").removesuffix("...") for t in targets)
    places = (_PROJECT_FILE.sub("", target).rstrip("/") for target in spelled)
    narrowing = (place for place in places if place not in ("", ".", "run"))
    return call._replace(folder=folder, targets=tuple(dict.fromkeys(narrowing)))


def _script(call: Invocation) -> tuple[Invocation, Sequence[str]]:
    """What a package manager or a task runner is asked to do."""
    program, arguments = call.program, call.arguments
    call = call._replace(language=_LANGUAGES[program])
    places = list(_positions(arguments))
    if program == "npm" and "-w" in arguments[:-1]:  # To pnpm it takes no value.
        place = arguments.index("-w") + 1
        call = call._replace(targets=(arguments[place],))
        places = [n for n in places if n != place]
    plain = [arguments[n] for n in places]
    if own := runners.OWN_GOALS.get(" ".join([program, *plain[:1]])) or (
        plain[:1] == ["clean"] and runners.OWN_GOALS.get(f"{program} {''.join(plain[1:2])}")
    ):
        return _scoped(call._replace(role=own, script="".join(plain[:1]) or program), ()), ()
    verb = plain[0] if plain and plain[0] in _RUN_WORDS else ""
    if verb or (plain[:1] == ["clean"] and plain[1:]):
        places, plain = places[1:], plain[1:]
    if program == "mise" and verb in ("exec", "x") and "--" in arguments:
        return call, arguments[arguments.index("--") + 1 :]
    if verb == "run-many" and "-t" in arguments[:-1]:
        name = arguments[arguments.index("-t") + 1]
        return call._replace(role=_script_role(name), script=name), ()
    if not plain:
        return call._replace(role="look" if not verb else "program"), ()
    name = plain[0]
    if not verb and (name in runners.CHORES or name in runners.LOOK_UPS):
        return call._replace(role="chore" if name in runners.CHORES else "look"), ()
    if _is_runner(name) or verb in ("exec", "dlx", "x"):
        outer = call._replace(role="program", arguments=arguments[: places[0]])
        return _scoped(outer, ()), arguments[places[0] :]
    if re.search(r"\.\w{1,3}$", name) and ":" not in name:
        return call._replace(role="program", targets=(name,)), ()
    goals = [word for word in plain if _script_role(word) in CHECK_KINDS]
    several = call.language in ("", "jvm") or program == "turbo" or verb == "do"
    roles = {_script_role(goal) for goal in (goals if several and goals else [name])}
    role: Role = roles.pop() if len(roles) == 1 else "task"
    rest = [word for word in plain[1:] if "=" not in word and not (several and word in goals)]
    if program in ("moon", "nx") and ":" in name:
        rest.append(name.partition(":")[0])
    return _scoped(call._replace(role=role, script=name), rest), ()


def _script_role(name: str) -> Role:
    pieces = {piece.lower() for piece in re.findall(r"[A-Z]?[a-z0-9]+", name[:100])}
    for role, names in runners.SCRIPT_NAMES:
        if not pieces.isdisjoint(names.split()):
            return "format" if role == "tidy" and "check" in pieces else role
    return "program"
