"""Add an estimate to each model call of a transcript that has tokens but no recorded cost."""

from operator import mul

from opencode_introspect.model.session import Message, Tokens, Transcript, Usage
from opencode_introspect.model.times import millis
from opencode_introspect.pricing.price_list import FAST, Price, price_at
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
    model = message.model + FAST if message.fast else message.model
    # The message counts these for all of its calls together.
    calls, long_writes_left, searches = [], message.long_cache_write, message.web_searches
    for call in message.calls:
        long_writes = min(long_writes_left, call.tokens.cache_write)
        long_writes_left -= long_writes
        estimate = 0.0
        if _is_unpriced(call):
            if price := price_at(model, millis(message.created), context_size(call.tokens)):
                estimate = message.price_factor * _token_price(price, call.tokens, long_writes)
                estimate += searches * price.web_search
            searches = 0
        calls.append(call._replace(estimate=estimate or None))
    return message._replace(calls=tuple(calls))


def _token_price(price: Price, tokens: Tokens, long_writes: int) -> float:
    surcharge = price.long_cache_write - price.rates[Tokens._fields.index("cache_write")]
    dollars_per_million: float = sum(map(mul, tokens, price.rates)) + long_writes * surcharge
    return dollars_per_million / 1e6
