"""Read the token counts of Claude Code's model calls. It records no cost for a call."""

import re
from collections.abc import Iterable, Iterator
from typing import TypedDict

from opencode_introspect.apps.claude_code.reading.entries import time_of, whole_number
from opencode_introspect.model.session import Message, Part, RunningTotal, Tokens, Usage
from opencode_introspect.support.json_values import Json, label, number, obj, objects

#: The model of the replies that Claude Code writes itself.
_SYNTHETIC = "<synthetic>"
#: The kind of a message that holds only a call that was paid for, but is no conversation.
HELPER_CALL = "helper-call"
#: The types of `iterations` that are the reply itself. The totals leave out all others.
_OWN_STEPS = ("message", "fallback_message")
_TOO_LARGE = 2**40
#: A model that must run in the United States costs a tenth more.
_PRICE_FACTORS: dict[str | None, float] = {"us": 1.1}
#: The output of the tool `WebSearch` has one such line for each search that the provider ran.
_SEARCH_RESULT = re.compile(r"^(?:Links: \[|No links found\.)", re.MULTILINE)


class CallFields(TypedDict, total=False):
    """The fields of a `Message` that describe its model call."""

    calls: tuple[Usage, ...]
    cost_unknown: bool
    call_id: str | None
    long_cache_write: int
    output_is_partial: bool
    fast: bool
    price_factor: float
    web_searches: int


def call_fields(
    usage: Json, *, call_id: object, has_ended: bool, parts: Iterable[Part] = ()
) -> CallFields:
    """Describe a reply's call. `usage` is that of its line with the greatest output."""
    if not usage:
        return {}
    # A reply that asks an advisor takes several steps, each with a context of its own.
    steps = [step for step in objects(usage.get("iterations")) if step.get("type") in _OWN_STEPS]
    if len(steps) < 2:
        steps = [usage]
    return {
        "calls": tuple(Usage(tokens=_tokens(step)) for step in steps),
        "cost_unknown": True,
        "call_id": label(call_id),
        "long_cache_write": sum(map(_long_cache_write, steps)),
        "output_is_partial": not has_ended,
        "fast": usage.get("speed") == "fast",
        "price_factor": _PRICE_FACTORS.get(label(usage.get("inference_geo")), 1),
        "web_searches": _web_searches(usage, parts),
    }


def _web_searches(usage: Json, parts: Iterable[Part]) -> int:
    """Count a reply's searches. Those of the tool run in a call that no transcript has."""
    outputs = (part.output or "" for part in parts if part.tool == "WebSearch")
    by_tool = sum(len(_SEARCH_RESULT.findall(output)) for output in outputs)
    return by_tool + _count(obj(usage.get("server_tool_use")), "web_search_requests")


def side_calls(reply: Message, usage: Json) -> Iterator[Message]:
    """Yield a message for each call that the provider made within a reply, as to an advisor."""
    for index, step in enumerate(objects(usage.get("iterations"))):
        if label(step.get("type")) and step["type"] not in _OWN_STEPS:
            call_id = reply.call_id and f"{reply.call_id}.{index}"
            yield Message(
                id=f"{reply.id}.i{index}",
                role="system",
                kind=HELPER_CALL,
                created=reply.created,
                model=model_name(step.get("model")) or reply.model,
                **call_fields(step, call_id=call_id, has_ended=True),
            )


def _tokens(usage: Json) -> Tokens:
    output = output_tokens(usage)
    reasoning = min(_count(obj(usage.get("output_tokens_details")), "thinking_tokens"), output)
    return Tokens(
        input=_count(usage, "input_tokens"),
        output=output - reasoning,
        reasoning=reasoning,
        cache_read=_count(usage, "cache_read_input_tokens"),
        cache_write=_count(usage, "cache_creation_input_tokens"),
    )


def _long_cache_write(usage: Json) -> int:
    for_an_hour = _count(obj(usage.get("cache_creation")), "ephemeral_1h_input_tokens")
    return min(for_an_hour, _count(usage, "cache_creation_input_tokens"))


def output_tokens(usage: Json) -> int:
    return _count(usage, "output_tokens")


def is_synthetic(entry: Json) -> bool:
    """Tell whether Claude Code wrote a reply itself, with no model."""
    return obj(entry.get("message")).get("model") == _SYNTHETIC


def model_name(model: object) -> str | None:
    """Return `provider/model`. Behind a proxy, the provider of another model is not known."""
    name = label(model)
    if not name or name == _SYNTHETIC:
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
        dollars = number(state.get("totalCostUSD"))
        usage = Usage(tokens=tokens, estimate=dollars if 0 < dollars < _TOO_LARGE else None)
        totals.append(RunningTotal(str(state.get("startTime")), usage, time_of(state)))
    return tuple(totals)


def _count(counts: Json, name: str) -> int:
    count = whole_number(counts.get(name))
    return count if 0 < count < _TOO_LARGE else 0
