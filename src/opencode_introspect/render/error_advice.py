"""Split an error message, so that the viewer and the MCP server can adapt its advice."""

import re

_SENTENCE_START = re.compile(r"(?<=\.)(?=\s+[A-Z])")
_OPTION = re.compile(r"\s--[a-z]")


def cause_and_advice(message: str) -> tuple[str, list[str]]:
    """Split a message into its first sentence and the rest. Each keeps its leading space."""
    cause, *advice = _SENTENCE_START.split(message)
    return cause, advice


def mentions_option(sentence: str) -> bool:
    """Return whether a sentence names a command-line option, such as `--force`."""
    return bool(_OPTION.search(sentence))
