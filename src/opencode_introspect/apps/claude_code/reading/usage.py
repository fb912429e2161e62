"""Read the token counts of Claude Code's model calls. It records no cost for a call."""

from typing import TypedDict

from opencode_introspect.apps.opencode.values import Json, integer, label, obj
from opencode_introspect.model.session import RunningTotal, Tokens, Usage

#: The model of the replies that Claude Code writes itself.
SYNTHETIC = "<synthetic>"


class CallFields(TypedDict, total=False):
    """The fields of a `Message` that describe its model call."""

    calls: tuple[Usage, ...]
    cost_unknown: bool
    call_id: str | None
    long_cache_write: int
    output_is_partial: bool


def call_fields(usage: Json, *, call_id: object, has_ended: bool) -> CallFields:
    """Describe one call. `usage` is that of its line with the greatest output."""
    if not usage:
        return {}
    output = output_tokens(usage)
    reasoning = min(_count(obj(usage.get("output_tokens_details")), "thinking_tokens"), output)
    cache_write = _count(usage, "cache_creation_input_tokens")
    long_cache_write = _count(obj(usage.get("cache_creation")), "ephemeral_1h_input_tokens")
    tokens = Tokens(
        input=_count(usage, "input_tokens"),
        output=output - reasoning,
        reasoning=reasoning,
        cache_read=_count(usage, "cache_read_input_tokens"),
        cache_write=cache_write,
    )
    return {
        "calls": (Usage(tokens=tokens),),
        "cost_unknown": True,
        "call_id": label(call_id),
        "long_cache_write": min(long_cache_write, cache_write),
        "output_is_partial": not has_ended,
    }


def output_tokens(usage: Json) -> int:
    return _count(usage, "output_tokens")


def model_name(model: object) -> str | None:
    """Return `provider/model`. Behind a proxy, the provider of another model is not known."""
    name = label(model)
    if not name or name == SYNTHETIC:
        return None
    return f"anthropic/{name}" if name.startswith("claude") else name


def running_totals(cost_states: list[Json]) -> tuple[RunningTotal, ...]:
    """Convert a session's `cost-state` entries."""
    totals = []
    for state in cost_states:
        models = [obj(counts) for counts in obj(state.get("modelUsage")).values()]
        tokens = Tokens(
            input=sum(_count(model, "inputTokens") for model in models),
            output=sum(_count(model, "outputTokens") for model in models),
            cache_read=sum(_count(model, "cacheReadInputTokens") for model in models),
            cache_write=sum(_count(model, "cacheCreationInputTokens") for model in models),
        )
        totals.append(RunningTotal(str(state.get("startTime")), Usage(tokens=tokens)))
    return tuple(totals)


def _count(counts: Json, name: str) -> int:
    count = integer(counts.get(name)) or 0
    return count if 0 < count < 2**40 else 0
