"""Add an estimate to each model call of a transcript that has tokens but no recorded cost."""

from operator import mul

from opencode_introspect.model.session import Message, Tokens, Transcript, Usage
from opencode_introspect.model.times import millis
from opencode_introspect.pricing.price_list import price_at
from opencode_introspect.usage.results import context_size


def with_estimates(transcript: Transcript) -> Transcript:
    """Fill in the `estimate` of each call, and of the session without a fork's copies."""
    if not any(_is_unpriced(call) for message in transcript.messages for call in message.calls):
        return transcript
    messages = tuple(map(_with_estimates, transcript.messages))
    estimate = sum(call.estimate or 0 for m in messages if not m.copied for call in m.calls)
    session = transcript.session._replace(estimate=estimate or None)
    return transcript._replace(session=session, messages=messages)


def _is_unpriced(call: Usage) -> bool:
    return not call.cost and any(call.tokens)


def _with_estimates(message: Message) -> Message:
    if not (message.calls and message.model):
        return message
    calls, long_writes_left = [], message.long_cache_write
    for call in message.calls:
        long_writes = min(long_writes_left, call.tokens.cache_write)
        long_writes_left -= long_writes
        estimate = _list_price(message, call, long_writes) if _is_unpriced(call) else None
        calls.append(call._replace(estimate=estimate))
    return message._replace(calls=tuple(calls))


def _list_price(message: Message, call: Usage, long_writes: int) -> float | None:
    tokens = call.tokens
    price = price_at(message.model or "", millis(message.created), context_size(tokens))
    if price is None:
        return None
    surcharge = price.long_cache_write - price.rates[Tokens._fields.index("cache_write")]
    dollars = (sum(map(mul, tokens, price.rates)) + long_writes * surcharge) / 1e6
    return dollars or None
