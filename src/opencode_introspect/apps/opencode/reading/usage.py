"""Read the cost and the tokens of a model call."""

from typing import Any

from opencode_introspect.model.session import Tokens, Usage
from opencode_introspect.support.json_values import Json, obj

_LAST_VERSION_WITH_REASONING_IN_OUTPUT = (1, 3, 2)
_LARGEST_FIGURE = 1e12


def output_includes_reasoning(version: str | None) -> bool:
    """Return whether an OpenCode version counted reasoning tokens as output tokens too."""
    numbers = (version or "").split("-")[0].split(".")
    if not all(number.isdecimal() and len(number) < 9 for number in numbers):
        return False
    # Every preview build calls itself 0.0.0.
    return (0, 0, 0) < tuple(map(int, numbers)) <= _LAST_VERSION_WITH_REASONING_IN_OUTPUT


def running_total(row: Json) -> Usage:
    """Read the total in a session's row. In 2.x it also covers the title and deleted turns."""
    tokens = {name: row.get(f"tokens_{name}") for name in ("input", "output", "reasoning")}
    cache = {name: row.get(f"tokens_cache_{name}") for name in ("read", "write")}
    return read_usage({"cost": row.get("cost"), "tokens": tokens | {"cache": cache}})


def read_usage(data: Json, *, reasoning_in_output: bool = False) -> Usage:
    """Read the fields `cost` and `tokens`. A figure that is missing or invalid counts as 0.

    `reasoning_in_output` is what the session's version suggests. A recorded total overrules it.
    """
    tokens = obj(data.get("tokens"))
    cache = obj(tokens.get("cache"))
    figures: list[Any] = [
        data.get("cost"),
        tokens.get("input"),
        tokens.get("output"),
        tokens.get("reasoning"),
        cache.get("read"),
        cache.get("write"),
    ]
    skipped = len(figures) - sum(map(_is_valid, figures))
    if skipped:
        figures = [figure if _is_valid(figure) else 0 for figure in figures]
    input_tokens, output, reasoning, cache_read, cache_write = map(int, figures[1:])
    if reasoning:
        sum_without_reasoning = input_tokens + output + cache_read + cache_write
        if tokens.get("total") == sum_without_reasoning:
            reasoning_in_output = True
        elif tokens.get("total") == sum_without_reasoning + reasoning:
            reasoning_in_output = False
        if reasoning_in_output:
            output = max(0, output - reasoning)
    counts = Tokens(
        input=input_tokens,
        output=output,
        reasoning=reasoning,
        cache_read=cache_read,
        cache_write=cache_write,
    )
    return Usage(float(figures[0]), counts, skipped)


def lacks_cost(data: Json) -> bool:
    """Return whether a model call's record has no valid cost."""
    return not _is_valid(data.get("cost"))


def _is_valid(figure: Any) -> bool:
    return type(figure) in (int, float) and 0 <= figure < _LARGEST_FIGURE
