"""Look up list prices in the data that comes with genai-prices. This never uses the network.

That package takes a third of a second to import, so a file in the cache keeps each model's prices.
"""

import os
from datetime import UTC, datetime, time, timedelta
from functools import cache
from typing import Any, NamedTuple

from opencode_introspect.model.times import EPOCH, millis
from opencode_introspect.support import folders

# A model on the user's own machine costs nothing, whatever others charge for it.
_LOCAL_PROVIDERS = ("ollama", "lmstudio", "lm-studio", "llama.cpp", "llamacpp", "vllm", "local")
_CACHE_FILE = "prices.json"


class Price(NamedTuple):
    """Rates that apply from a time on, to contexts above a size."""

    since: int
    above: int
    #: Dollars per million tokens, for each field of `Tokens`.
    rates: list[float]
    #: The same for tokens that are cached for an hour.
    long_cache_write: float


@cache
def stamp() -> str:
    """Return a value that changes when genai-prices is upgraded, without importing it."""
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec("genai_prices")
    if not (spec and spec.origin and os.path.exists(spec.origin)):
        return ""
    status = os.stat(spec.origin)
    return f"{status.st_mtime_ns} {status.st_ino}"


def price_at(model: str, time: int, context: int) -> Price | None:
    """Return the price of a call to `provider/model` at a time, with a context of that size."""
    prices = reversed(_known_prices(model))
    return next((price for price in prices if price.since <= time and price.above < context), None)


@cache
def _known_prices(model: str) -> list[Price]:
    """List the known prices of `provider/model`. For a call, use the last one that applies."""
    provider, _, name = model.lower().partition("/")
    if not name or provider.startswith(_LOCAL_PROVIDERS) or name.endswith(("-free", ":free")):
        return []
    from opencode_introspect.support.json_notes import JsonNotes

    folder = folders.index_folder()
    # `--source` and `--demo` create nothing in a home that has no index yet.
    notes = JsonNotes(os.path.join(folder, "") if os.path.isdir(folder) else "", _CACHE_FILE)
    schedule = notes.cached(model, stamp(), lambda: _look_up(provider, name))
    return [Price(*fields) for fields in schedule]


def _look_up(provider: str, name: str) -> list[Price]:
    from genai_prices.data_snapshot import get_snapshot

    # Subscriptions and gateways often have no prices of their own. Then the maker's are used.
    bare_name = name.rpartition("/")[2]
    for model_name, provider_id in ((name, provider), (bare_name, None)):
        try:
            _, model_info = get_snapshot().find_provider_model(model_name, None, provider_id, None)
            return _schedule_of(model_info)
        except LookupError:
            continue
    return []


def _schedule_of(model_info: Any) -> list[Price]:
    """Convert a model of genai-prices into its prices, oldest first."""
    starts = {EPOCH}
    if isinstance(model_info.prices, list):  # The price depends on the date or the time of day.
        for conditional in model_info.prices:
            if day := getattr(conditional.constraint, "start_date", None):
                starts.add(datetime.combine(day, time(), UTC))
    schedule = []
    for start in sorted(starts):
        # Take the most expensive hour, which leaves out off-peak discounts.
        hours = (start + timedelta(hours=hour) for hour in range(24))
        peak = max(_tiers(model_info.get_prices(hour)) for hour in hours)
        schedule += [Price(millis(start), above, rates, long) for above, (*rates, long) in peak]
    return schedule


def _tiers(price: Any) -> list[tuple[int, list[float]]]:
    """List each context size above which the rates change, with those rates.

    They are the rates for the fields of `Tokens`, and then the one for long cache writes.
    """
    input_rate = _rate(price, "input_mtok", default=0)
    output_rate = _rate(price, "output_mtok", default=0)
    write_rate = _rate(price, "cache_write_mtok", default=input_rate)
    rates = [
        input_rate,
        output_rate,
        _rate(price, "output_reasoning_mtok", default=output_rate),
        _rate(price, "cache_read_mtok", default=input_rate),
        write_rate,
        _rate(price, "cache_write_1h_mtok", default=write_rate),
    ]
    sizes = {-1} | {tier.start for rate in rates for tier in getattr(rate, "tiers", ())}
    return [(size, [_rate_above(rate, size) for rate in rates]) for size in sorted(sizes)]


def _rate(price: Any, name: str, default: Any) -> Any:
    rate = getattr(price, name, None)
    return default if rate is None else rate


def _rate_above(rate: Any, size: int) -> float:
    """Evaluate a rate, which is either a number or a `base` with `tiers`."""
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= size]
    return float(reached[-1] if reached else getattr(rate, "base", rate))
