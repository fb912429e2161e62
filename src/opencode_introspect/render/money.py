"""Format what something cost, so that an estimate never looks like a recorded cost."""

from typing import Protocol

from opencode_introspect.support import words

# Below this, `words.money` would print more than two decimals.
_A_CENT = 0.0095


class Priced(Protocol):
    """A session, a turn, a call or a row of a report."""

    @property
    def cost(self) -> float | None: ...

    @property
    def estimate(self) -> float | None: ...


def spent(item: Priced) -> str:
    """Format the cost and the estimate as one amount. It is empty if there is neither."""
    return amount(item.cost, item.estimate)


def amount(cost: float | None, estimate: float | None) -> str:
    """Format "$0.42" if all was recorded, and "~$0.42" if some or all of it is an estimate."""
    if not estimate:
        return words.money(cost) if cost else ""
    total = (cost or 0) + estimate
    return "<$0.01" if total < _A_CENT else f"~{words.money(total)}"
