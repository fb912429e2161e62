"""Each kind of damage, against what the damaged file still holds whole."""

import pytest
from measure_salvage import KINDS, TARGETS, TARGETS_WITHOUT_EVENTS, Original, measure

from support.home import rounds

SEEDS = [n + 1 for n in rounds(1)]
# Three points behind would let nothing at all pass where little is left.
LEAST_OF_BOUND = 0.9


def check(home, store, kind, seed, target=0, **options):
    original = Original(home.unpack(store).database)
    shares = measure(home.unpack(store).path, original, kind, seed, **options)
    assert shares.wrong == []
    assert shares.bound > 0, "the damage left nothing to find"
    assert shares.salvage >= max(target, shares.bound - 3, shares.bound * LEAST_OF_BOUND)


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
