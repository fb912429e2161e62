"""Each kind of damage, against what the damaged file still holds whole."""

import pytest
from measure_salvage import KINDS, Original, measure

from support.home import rounds

SEEDS = [n + 1 for n in rounds(1)]
#: The least % of the affected parts of the `bulk` store that must come back.
MINIMUM = {
    "header-zeroed": 99.9,
    "tables-dropped": 99.9,
    "session-deleted-in-wal": 99.9,
    "pages-zeroed": 99.5,
    "pages-garbled": 99.5,
    "stale-wal": 99.5,
    "all-rows-deleted": 98,
    "session-deleted": 90,
}
MINIMUM_WITHOUT_EVENTS = {"pages-zeroed": 98, "pages-garbled": 98}
# Where the bound is under 3%, "at most three points below it" would accept finding nothing.
LEAST_OF_BOUND = 0.9


def check(home, store, kind, seed, minimum=0, **options):
    original = Original(home.unpack(store).database)
    shares = measure(home.unpack(store).path, original, kind, seed, **options)
    assert shares.wrong == []
    assert shares.bound > 0, "the damage left nothing to find"
    assert shares.salvage >= max(minimum, shares.bound - 3, shares.bound * LEAST_OF_BOUND)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_store_of_1x(home, kind, seed):
    check(home, "bulk", kind, seed, MINIMUM.get(kind, 0))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [*MINIMUM_WITHOUT_EVENTS, "session-deleted"])
def test_a_store_without_events(home, kind, seed):
    check(home, "bulk", kind, seed, MINIMUM_WITHOUT_EVENTS.get(kind, 0), without_events=True)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_store_of_2x(home, kind, seed):
    check(home, "2.2.5", kind, seed)
