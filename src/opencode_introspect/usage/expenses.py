"""Split a session's cost by cause, to answer why it was expensive."""

from collections import Counter
from collections.abc import Iterator, Sequence

from opencode_introspect.model.session import Tokens, Usage
from opencode_introspect.model.times import millis
from opencode_introspect.pricing.price_list import price_at
from opencode_introspect.usage.results import ContextCall, CostCause, Expense, UsageRow

# For a model with no known price: the usual price of each field of `Tokens`, relative to input.
_TYPICAL_RATES = (1, 5, 5, 0.1, 1.25)

#: A cause, the tokens that it accounts for, and their price.
_Piece = tuple[CostCause, int, float]


def expenses(
    calls: Sequence[ContextCall],
    *,
    paid: set[int],
    side_calls: Sequence[Usage],
    subagents: Sequence[UsageRow],
    total: UsageRow,
) -> tuple[Expense, ...]:
    """Split `total` among the causes, the greatest first.

    `calls` are all of the conversation's, and `paid` has the numbers of those that are in `total`.
    """
    has_price = bool(total.cost or total.estimate)
    weights: dict[CostCause, float] = {}
    times: Counter[CostCause] = Counter()
    tokens: Counter[CostCause] = Counter()

    def add(pieces: Sequence[_Piece], item: ContextCall | Usage | UsageRow) -> None:
        # The list prices only divide an amount. The amount itself is the one in the report.
        list_price = sum(price for _, _, price in pieces) or 1
        scale = (item.cost + (item.estimate or 0)) / list_price if has_price else 1
        for cause, count, price in pieces:
            if count:
                weights[cause] = weights.get(cause, 0) + price * scale
                times[cause] += 1
                tokens[cause] += count

    previous_size = 0
    for call in calls:
        if call.number in paid:
            add(list(_pieces(call, previous_size, has_price)), call)
        previous_size = 0 if call.compaction else call.size
    for usage in side_calls:
        add([("side-calls", sum(usage.tokens), _price(usage.tokens, _TYPICAL_RATES))], usage)
    for row in subagents:
        add([("subagents", sum(row.tokens), _price(row.tokens, _TYPICAL_RATES))], row)

    whole = sum(weights.values())
    shares = {cause: weight / whole for cause, weight in weights.items() if weight}
    return tuple(
        Expense(
            cause=cause,
            share=share,
            cost=total.cost * share,
            estimate=total.estimate and total.estimate * share,
            times=times[cause],
            tokens=tokens[cause],
        )
        for cause, share in sorted(shares.items(), key=lambda item: -item[1])
    )


def _pieces(call: ContextCall, previous_size: int, has_price: bool) -> Iterator[_Piece]:
    price = price_at(call.model, millis(call.time), call.size) if has_price and call.model else None
    rates = price.rates if price and any(price.rates) else _TYPICAL_RATES
    used = call.tokens
    if call.compaction:
        yield "compactions", sum(used), _price(used, rates)
        return
    written = Tokens(output=used.output, reasoning=used.reasoning)
    yield "output", sum(written), _price(written, rates)

    uncached = Tokens(input=used.input, cache_write=used.cache_write)
    uncached_rate = _price(uncached, rates) / (sum(uncached) or 1)
    cached_price = _price(Tokens(cache_read=used.cache_read), rates)
    # What the previous call had sent already, and the cache did not supply.
    again = max(min(previous_size, call.size) - used.cache_read, 0)
    if call.cache_miss:
        yield "rereading", used.cache_read, cached_price
        yield "cache-misses", again, again * uncached_rate
    else:
        yield "rereading", used.cache_read + again, cached_price + again * uncached_rate
    new = sum(uncached) - again
    yield "input", new, new * uncached_rate


def _price(tokens: Tokens, rates: Sequence[float]) -> float:
    return sum(count * rate for count, rate in zip(tokens, rates, strict=True))
