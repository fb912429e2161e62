"""The cost and tokens of one model call."""

from typing import Any

from opencode_introspect.apps.opencode.values import Json, obj
from opencode_introspect.model.session import Tokens, Usage

# Up to this version, `output` included `reasoning`.
_LAST_TO_OVERLAP = (1, 3, 2)
_LARGEST_FIGURE = 1e12


def counts_overlap(version: str | None) -> bool:
    numbers = (version or "").split("-")[0].split(".")
    if not all(n.isdecimal() and len(n) < 9 for n in numbers):
        return False
    return (0, 0, 0) < tuple(map(int, numbers)) <= _LAST_TO_OVERLAP  # Previews are all 0.0.0.


def running_total(row: Json) -> Usage:
    """What a 2.x session's row says it took in all, its title and deleted turns included."""
    tokens = {name: row.get(f"tokens_{name}") for name in ("input", "output", "reasoning")}
    cache = {name: row.get(f"tokens_cache_{name}") for name in ("read", "write")}
    return usage_of({"cost": row.get("cost"), "tokens": tokens | {"cache": cache}})


def usage_of(data: Json, *, overlap: bool = False) -> Usage:
    """`overlap` is what the session's version suggests. A recorded total is surer."""
    tokens = obj(data.get("tokens"))
    cache, get = obj(tokens.get("cache")), tokens.get
    figures: list[Any] = [data.get("cost"), get("input"), get("output"), get("reasoning")]
    figures += (cache.get("read"), cache.get("write"))
    sound = [type(figure) in (int, float) and 0 <= figure < _LARGEST_FIGURE for figure in figures]
    if skipped := sound.count(False):
        figures = [
            figure if is_sound else 0 for figure, is_sound in zip(figures, sound, strict=True)
        ]
    cost = figures[0]
    prompt, output, reasoning, read, write = map(int, figures[1:])
    if reasoning:
        total = get("total")
        if total == prompt + output + read + write or (
            overlap and total != prompt + output + reasoning + read + write
        ):
            output = max(0, output - reasoning)
    return Usage(float(cost), Tokens(prompt, output, reasoning, read, write), skipped)


def lacks_cost(data: Json) -> bool:
    """Return whether a model call's record has no valid cost."""
    cost = data.get("cost")
    return not (isinstance(cost, int | float) and 0 <= cost < _LARGEST_FIGURE) or type(cost) is bool
