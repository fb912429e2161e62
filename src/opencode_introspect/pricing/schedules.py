"""Convert a model of genai-prices into a list of its prices, oldest first."""

from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo

from opencode_introspect.model.times import EPOCH, millis
from opencode_introspect.pricing.price_list import DAY_MS, FAST, Price

#: What Anthropic and OpenAI call their fast modes.
_FAST_CONTEXT = {"speed": "fast", "service_tier": "priority"}
#: Fast modes that genai-prices does not list, as a multiple of the usual price.
_FAST_FACTORS = {"claude-opus-4-6": 6, "claude-opus-4-7": 6}


def schedule_of(provider: str, name: str) -> list[Price]:
    """List the prices of a provider's model. The list is empty if none is known."""
    model = _find(provider, name)
    # Some fast models are models of their own.
    if name.endswith(FAST) and not (model and FAST in model.id.lower()):
        model = _find(provider, name.removesuffix(FAST))
        return _fast_schedule(model) if model else []
    return _schedule(model) if model else []


def _find(provider: str, name: str) -> ModelInfo | None:
    # Subscriptions and gateways often have no prices of their own. Then the maker's are used.
    bare_name = name.rpartition("/")[2]
    for model_name, provider_id in ((name, provider or None), (bare_name, None)):
        try:
            return get_snapshot().find_provider_model(model_name, None, provider_id, None)[1]
        except LookupError:
            continue
    return None


def _schedule(model: ModelInfo, factor: float = 1) -> list[Price]:
    conditional_prices = model.prices if isinstance(model.prices, list) else []
    constraints = [price.constraint for price in conditional_prices]
    return [
        price
        for day in sorted({EPOCH, *_start_days(constraints)})
        for time_of_day in _changes_within_a_day(constraints)
        for price in _tiers(model.get_prices(day + time_of_day), day, time_of_day, factor)
    ]


def _fast_schedule(model: ModelInfo) -> list[Price]:
    variants = [v for v in model.price_variants or () if v.when.items() <= _FAST_CONTEXT.items()]
    if not variants:
        return _schedule(model, _FAST_FACTORS[model.id]) if model.id in _FAST_FACTORS else []
    days = sorted(_start_days([variant.constraint for variant in variants])) or [datetime.now(UTC)]
    # The first known price also stands for earlier calls.
    return [
        price
        for day, since in zip(days, [EPOCH, *days[1:]], strict=True)
        for price in _tiers(model.get_prices(day, _FAST_CONTEXT), since, timedelta(), factor=1)
    ]


def _start_days(constraints: list[Any]) -> set[datetime]:
    days = (getattr(constraint, "start_date", None) for constraint in constraints)
    return {datetime.combine(day, time(), UTC) for day in days if day}


def _changes_within_a_day(constraints: list[Any]) -> list[timedelta]:
    """List midnight UTC, and each later time at which peak hours start or end."""
    changes = {timedelta()}
    for constraint in constraints:
        for name in ("start_time", "end_time"):
            if clock := getattr(constraint, name, None):
                moment = datetime.combine(EPOCH, clock, clock.tzinfo or UTC)
                changes.add(timedelta(milliseconds=millis(moment) % DAY_MS))
    return sorted(changes)


def _tiers(listed: Any, since: datetime, time_of_day: timedelta, factor: float) -> Iterator[Price]:
    """Yield a price for each context size above which the rates change."""
    input_rate = _rate(listed, "input_mtok", default=0)
    output_rate = _rate(listed, "output_mtok", default=0)
    write_rate = _rate(listed, "cache_write_mtok", default=input_rate)
    long_write_rate = _rate(listed, "cache_write_1h_mtok", default=write_rate)
    rates = [
        input_rate,
        output_rate,
        _rate(listed, "output_reasoning_mtok", default=output_rate),
        _rate(listed, "cache_read_mtok", default=input_rate),
        write_rate,
    ]
    tiers = (tier for rate in (*rates, long_write_rate) for tier in getattr(rate, "tiers", ()))
    for size in sorted({-1, *(tier.start for tier in tiers)}):
        yield Price(
            since=millis(since),
            time_of_day=millis(EPOCH + time_of_day),
            above=size,
            rates=[factor * _rate_above(rate, size) for rate in rates],
            long_cache_write=factor * _rate_above(long_write_rate, size),
            web_search=_rate_above(_rate(listed, "web_searches_kcount", default=0), size) / 1000,
        )


def _rate(listed: Any, name: str, default: Any) -> Any:
    rate = getattr(listed, name, None)
    return default if rate is None else rate


def _rate_above(rate: Any, size: int) -> float:
    """Evaluate a rate, which is either a number or a `base` with `tiers`."""
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= size]
    return float(reached[-1] if reached else getattr(rate, "base", rate))
