"""Tell what a program or a script is from its name, by the tables in `runners`."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from opencode_introspect.model import paths
from opencode_introspect.shell import runners
from opencode_introspect.shell.runners import Role

_PROGRAM_SUFFIX = re.compile(r"\.(exe|cmd|bat|phar)$|(?<=^python)[\d.]+$|(?<=.)@[\w.^~-]+$")
SCRIPT_RUNNER_LANGUAGES = {
    program: language
    for language, programs in runners.SCRIPT_RUNNERS.items()
    for program in programs.split()
}


class KnownCall(NamedTuple):
    """One way to call a known program, such as `ruff format --check`."""

    subcommands: list[str]
    options: list[str]
    role: Role
    language: str


def known_calls_of(program: str) -> list[KnownCall]:
    """Return the known ways to call a program, the most specific first."""
    return _known_calls_by_program().get(program, [])


@cache
def _known_calls_by_program() -> dict[str, list[KnownCall]]:
    table: dict[str, list[KnownCall]] = {}
    for language, roles in runners.RUNNERS.items():
        for role, entries in roles.items():
            for program, *words in map(str.split, entries.split(",")):
                options = [word for word in words if word.startswith("-")]
                subcommands = [word for word in words if word not in options]
                table.setdefault(program, []).append(
                    KnownCall(subcommands, options, role, language)
                )
    for rows in table.values():
        rows.sort(key=lambda entry: -len(entry.subcommands + entry.options))
    return table


@lru_cache(maxsize=1024)
def program_name(word: str) -> str:
    """Return a program's name without its folder, its extension and its version."""
    return _PROGRAM_SUFFIX.sub("", paths.last_name(word[-200:]).lower())


def is_runner(word: str) -> bool:
    """Tell whether a word names a known checker, script runner or interpreter."""
    name = program_name(word)
    is_checker = any(entry.language or entry.role == "task" for entry in known_calls_of(name))
    return is_checker or name in SCRIPT_RUNNER_LANGUAGES or name in (*runners.INTERPRETERS, "npx")


def name_words(name: str) -> set[str]:
    """Split a script's name, such as `test:unit` or `typeCheck`, into lower-case words."""
    return {piece.lower() for piece in re.findall(r"[A-Z]?[a-z0-9]+", name[:100])}


def script_role(name: str) -> Role:
    """Guess a script's role from the words in its name."""
    words = name_words(name)
    for role, names in runners.SCRIPT_NAMES:
        if not words.isdisjoint(names.split()):
            return "format" if role == "reformat" and "check" in words else role
    return "program"
