"""Look up list prices in the data that comes with genai-prices. This never uses the network.

That package takes a third of a second to import, so a file in the cache keeps each model's prices.
"""

import os
from functools import cache
from typing import NamedTuple

from opencode_introspect.support import folders

#: The end of a model's name in its fast mode.
FAST = "-fast"
DAY_MS = 24 * 60 * 60 * 1000

# A model on the user's own machine costs nothing, whatever others charge for it.
_LOCAL_PROVIDERS = ("ollama", "lmstudio", "lm-studio", "llama.cpp", "llamacpp", "vllm", "local")
_CACHE_FILE = "prices.json"
# Raise this when `Price` changes, or when the same data gives other prices.
_VERSION = 2


class Price(NamedTuple):
    """Rates that apply from a date and a time of day on, to contexts above a size."""

    since: int
    #: In milliseconds after midnight UTC.
    time_of_day: int
    above: int
    #: Dollars per million tokens, for each field of `Tokens`.
    rates: list[float]
    #: The same for tokens that are cached for an hour.
    long_cache_write: float
    #: Dollars for one search.
    web_search: float


@cache
def stamp() -> str:
    """Return a value that changes when genai-prices is upgraded, without importing it."""
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec("genai_prices")
    if not (spec and spec.origin and os.path.exists(spec.origin)):
        return ""
    status = os.stat(spec.origin)
    return f"{_VERSION} {status.st_mtime_ns} {status.st_ino}"


def price_at(model: str, time: int, context: int) -> Price | None:
    """Return the price of a call to `provider/model` at a time, with a context of that size."""
    for price in reversed(_known_prices(model)):
        if price.since <= time and price.time_of_day <= time % DAY_MS and price.above < context:
            return price
    return None


@cache
def _known_prices(model: str) -> list[Price]:
    """List the known prices of `provider/model`. For a call, use the last one that applies."""
    # Behind a proxy, an app may know only the model's name.
    provider, _, name = (model if "/" in model else f"/{model}").lower().partition("/")
    if not name or provider.startswith(_LOCAL_PROVIDERS) or name.endswith(("-free", ":free")):
        return []
    from opencode_introspect.support.json_notes import JsonNotes

    def look_up() -> list[Price]:
        from opencode_introspect.pricing.schedules import schedule_of

        return schedule_of(provider, name)

    folder = folders.index_folder()
    # `--source` and `--demo` create nothing in a home that has no index yet.
    notes = JsonNotes(os.path.join(folder, "") if os.path.isdir(folder) else "", _CACHE_FILE)
    return [Price(*fields) for fields in notes.cached(model, stamp(), look_up)]
