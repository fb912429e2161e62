"""Each kind of damage, against what the damaged file still holds whole."""

import pytest
from measure_salvage import KINDS, TARGETS, TARGETS_WITHOUT_EVENTS, Original, measure

from support.home import rounds

SEEDS = [n + 1 for n in rounds(1)]


def check(home, store, kind, seed, target=0, **options):
    original = Original(home.unpack(store).database)
    shares = measure(home.unpack(store).path, original, kind, seed, **options)
    assert shares.wrong == []
    assert shares.salvage >= max(target, shares.bound - 3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_store_of_1x(home, kind, seed):
    check(home, "bulk", kind, seed, TARGETS.get(kind, 0))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [*TARGETS_WITHOUT_EVENTS, "session-deleted"])
def test_a_store_without_events(home, kind, seed):
    check(home, "bulk", kind, seed, TARGETS_WITHOUT_EVENTS.get(kind, 0), without_events=True)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_store_of_2x(home, kind, seed):
    check(home, "2.2.5", kind, seed)
