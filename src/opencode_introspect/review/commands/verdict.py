"""How one command went."""

from typing import NamedTuple

from opencode_introspect.review.results import Outcome


class Verdict(NamedTuple):
    """The outcome of one command, and what its output tells about it."""

    outcome: Outcome = "unknown"
    #: The most informative line of its output.
    summary: str = ""
    #: The kinds of check that passed or failed. A passing `cargo test` also covers `build`.
    kinds: frozenset[str] = frozenset()
    #: The kinds of check that a script may also have run, although nothing shows it.
    possible_kinds: frozenset[str] = frozenset()
    #: It began to check something. A missing tool, or a filter that matches no test, does not.
    started: bool = True
    #: It ran to its end, even if its outcome is unknown.
    ended: bool = True
    #: The part of the line's output that is its own, if that is known.
    output: str | None = None
