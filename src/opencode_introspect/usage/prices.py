"""List prices, from the data that ships in genai-prices. Nothing here uses the network.

That package takes half a second to import, so the index keeps each model's schedule.
"""

import os
from datetime import UTC, datetime, time, timedelta
from typing import Any

from opencode_introspect.model.times import EPOCH, millis
from opencode_introspect.support import jsonio
from opencode_introspect.support.database import Database

#: Entries of: from when, above what context size, and dollars for a million of each of `Tokens`.
#: The last one that applies holds. It is empty if the price is not known.
Schedule = list[tuple[int, int, list[float]]]

# A model on the user's own machine costs nothing, whatever others charge for it.
_LOCAL_PROVIDERS = ("ollama", "lmstudio", "lm-studio", "llama.cpp", "llamacpp", "vllm", "local")


def price_list_stamp() -> str:
    """A value that changes when genai-prices is upgraded."""
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec("genai_prices")
    if not (spec and spec.origin and os.path.exists(spec.origin)):
        return ""
    status = os.stat(spec.origin)
    return f"{status.st_mtime_ns} {status.st_ino}"


def schedule(index: Database, model: str) -> Schedule:
    """The prices of `provider/model`. One that is new to the index is added to it."""
    data = index.value("SELECT schedule FROM prices WHERE model = ?", (model,))
    if data is None:
        data = jsonio.dumps(_look_up(model))
        index.run("INSERT INTO prices VALUES (?, ?)", (model, data))
    return list(map(tuple, jsonio.loads(data)))


def _look_up(model: str) -> Schedule:
    provider, _, name = model.lower().partition("/")
    if not name or provider.startswith(_LOCAL_PROVIDERS) or name.endswith(("-free", ":free")):
        return []
    from genai_prices.data_snapshot import get_snapshot

    # Subscriptions and gateways often have no prices of their own, so the maker's stand in.
    for reference, seller in ((name, provider), (name.rpartition("/")[2], None)):
        try:
            return _schedule_of(
                get_snapshot().find_provider_model(reference, None, seller, None)[1]
            )
        except LookupError:
            continue
    return []


def _schedule_of(model: Any) -> Schedule:
    conditional = model.prices if isinstance(model.prices, list) else []
    days = filter(None, (getattr(price.constraint, "start_date", None) for price in conditional))
    entries: Schedule = []
    for start in sorted({EPOCH, *(datetime.combine(day, time(), UTC) for day in days)}):
        # Off-peak discounts are left out.
        hourly = (_tiers(model.get_prices(start + timedelta(hours=hour))) for hour in range(24))
        entries += [(millis(start), above, rates) for above, rates in max(hourly)]
    return entries


def _tiers(price: Any) -> list[tuple[int, list[float]]]:
    def first(*rates: Any) -> Any:
        return next((rate for rate in rates if rate is not None), 0)

    def at(rate: Any, above: int) -> float:
        reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= above]
        return float(reached[-1] if reached else getattr(rate, "base", rate))

    given, made = first(price.input_mtok), first(price.output_mtok)
    rates = [given, made, first(getattr(price, "output_reasoning_mtok", None), made)]
    rates += [first(price.cache_read_mtok, given), first(price.cache_write_mtok, given)]
    steps = {-1, *(tier.start for rate in rates for tier in getattr(rate, "tiers", ()))}
    return [(above, [at(rate, above) for rate in rates]) for above in sorted(steps)]
