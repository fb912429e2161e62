"""Find the cost and tokens that are in an app's running totals, but in no recorded call.

An app keeps its totals in one of two ways:

- One total for each session, which is always current and covers only that session.
- A series of totals, written from time to time. Each includes the earlier ones and the session's
  subagents. A fork continues the series of its original.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import sub
from typing import NamedTuple

from opencode_introspect.index import catalog, conditions
from opencode_introspect.support.database import Database
from opencode_introspect.usage.tables import AMOUNTS, totals_of

# A smaller difference between two costs comes only from the order in which floats were added.
_ROUNDING_ERROR = 1e-9


class _Amounts(NamedTuple):
    """The columns in `tables.AMOUNTS`."""

    cost: float = 0
    estimate: float = 0
    input: float = 0
    output: float = 0
    reasoning: float = 0
    cache_read: float = 0
    cache_write: float = 0

    def minus(self, other: "_Amounts") -> "_Amounts":
        return _Amounts(*map(sub, self, other))

    def at_least_zero(self) -> "_Amounts":
        return _Amounts(*(amount if amount > _ROUNDING_ERROR else 0 for amount in self))

    def includes(self, other: "_Amounts") -> bool:
        """Whether it has at least the other's input. Output counts can be unfinished."""
        rest = self.minus(other)
        return min(rest.input, rest.cache_read, rest.cache_write) >= 0

    @property
    def tokens(self) -> tuple[float, ...]:
        return self.input, self.output, self.reasoning, self.cache_read, self.cache_write


_NOTHING = _Amounts()


def _sum(amounts: Iterable[_Amounts]) -> _Amounts:
    return _Amounts(*map(sum, zip(*amounts, strict=True)))


def compute(index: Database) -> None:
    """Fill the table `unitemized`."""
    index.run("DELETE FROM unitemized")
    rests = [*_beyond_single_totals(index), *_beyond_series(index)]
    rows = [(session, *rest) for session, rest in rests if any(rest)]
    index.run_many(f"INSERT OR REPLACE INTO unitemized VALUES (?{', ?' * len(_NOTHING)})", rows)


# One total for each session


def _beyond_single_totals(index: Database) -> Iterator[tuple[int, _Amounts]]:
    """Subtract each session's calls, including deleted ones, from its total."""
    sql = f"""SELECT session, copied, {totals_of(AMOUNTS)} FROM model_calls
        WHERE session IN (SELECT session FROM running_totals WHERE series IS NULL) GROUP BY 1, 2"""
    calls = {(session, copied): _Amounts(*sums) for session, copied, *sums in index.rows(sql)}
    sql = f"SELECT session, {AMOUNTS} FROM running_totals WHERE series IS NULL"
    for session, *total in index.rows(sql):
        own, copies = calls.get((session, False), _NOTHING), calls.get((session, True), _NOTHING)
        yield session, _unexplained(_Amounts(*total), own, copies)


def _unexplained(total: _Amounts, own_calls: _Amounts, copied_calls: _Amounts) -> _Amounts:
    rest = total.minus(own_calls)
    # A fork's total starts at 0. But an import may have computed it from all messages, and then it
    # includes the copies.
    without_copies = rest.minus(copied_calls)
    copies_fit = min(without_copies.cost, *without_copies.tokens) > -_ROUNDING_ERROR
    copies_explain_cost = abs(without_copies.cost) < _ROUNDING_ERROR < copied_calls.cost
    rest = (without_copies if copies_fit or copies_explain_cost else rest).at_least_zero()
    # If the calls explain the cost, tokens were just counted another way.
    return _NOTHING if total.cost and not rest.cost else rest


# Series of totals


class _Total(NamedTuple):
    """One total of a series."""

    session: int
    series: str
    #: See `RunningTotal.time`.
    time: int | None
    amounts: _Amounts


class _FamilyCalls(NamedTuple):
    """The counted calls of a session and its subagents."""

    own: _Amounts = _NOTHING
    #: A fork's copies count only if their original is lost.
    copies: _Amounts = _NOTHING
    has_unpriced: bool = False


def _beyond_series(index: Database) -> Iterator[tuple[int, _Amounts]]:
    """Subtract from each session's last totals the calls that they cover, and what it inherited."""
    all_of_series: defaultdict[str, list[_Total]] = defaultdict(list)
    last_of_session: defaultdict[int, dict[str, _Total]] = defaultdict(dict)
    sql = f"SELECT session, series, time, {AMOUNTS} FROM running_totals WHERE series NOT NULL"
    for session, series, time, *amounts in index.rows(f"{sql} ORDER BY rowid"):
        total = _Total(session, series, time, _Amounts(*amounts))
        all_of_series[series].append(total)
        last_of_session[session][series] = total
    if not all_of_series:
        return
    families = _families(index)
    calls = _CallSums(index)
    for session, last_by_series in last_of_session.items():
        last_totals = list(last_by_series.values())
        time = max((total.time for total in last_totals if total.time), default=None)
        covered = calls.covered_by_total(families[session], time)
        rest = _sum(total.amounts for total in last_totals).minus(covered.own)
        # A fork inherits the total that its original had then, which is the greatest that fits.
        inheritable = [
            other.amounts
            for last in last_totals
            for other in all_of_series[last.series]
            if _may_inherit(last, other, other_has_calls=calls.has_own(other.session))
        ]
        fitting = list(filter(rest.includes, inheritable))
        if not fitting and rest.includes(covered.copies):  # The original is lost.
            fitting = [covered.copies]
        rest = rest.minus(max(fitting, key=sum, default=_NOTHING))
        yield session, _as_reported(rest, has_unpriced=covered.has_unpriced)


def _may_inherit(last: _Total, other: _Total, *, other_has_calls: bool) -> bool:
    """Whether the session with the total `last` may have started from another of its series."""
    if other.session == last.session:
        return False
    # Of two sessions with the same total, the one with calls keeps it, or else the first indexed.
    return other.amounts != last.amounts or other_has_calls or other.session < last.session


def _as_reported(rest: _Amounts, *, has_unpriced: bool) -> _Amounts:
    """Return what is left of a total, or nothing if the calls exceed that total."""
    # A total does not always tell reasoning from other output.
    rest = rest._replace(output=max(rest.output + rest.reasoning, 0), reasoning=0)
    if not (rest.includes(_NOTHING) and any(rest.tokens)):
        return _NOTHING
    # The app's price includes the calls that have no price here, so those cannot be subtracted.
    return (rest._replace(estimate=0) if has_unpriced else rest).at_least_zero()


def _families(index: Database) -> dict[int, list[int]]:
    """Map the number of each session to that number, followed by those of its subagents."""
    numbers = dict(index.rows("SELECT id, number FROM main.sessions"))
    tree = catalog.subagent_tree(index)
    return {
        number: [numbers[member] for member in tree.family(session_id)]
        for session_id, number in numbers.items()
    }


class _CallSums:
    """The counted calls of each session."""

    def __init__(self, index: Database) -> None:
        self._index = index
        self._own: dict[int, _Amounts] = {}
        self._copies: dict[int, _Amounts] = {}
        self._last_time: dict[int, int] = {}
        self._with_unpriced: set[int] = set()
        sql = f"""SELECT session, copied, max(first + span), max(unpriced), {totals_of(AMOUNTS)}
            FROM model_calls WHERE counted GROUP BY session, copied"""
        for session, copied, last_time, unpriced, *sums in index.rows(sql):
            if copied:
                self._copies[session] = _Amounts(*sums)
                continue
            self._own[session], self._last_time[session] = _Amounts(*sums), last_time
            if unpriced:
                self._with_unpriced.add(session)

    def has_own(self, session: int) -> bool:
        return session in self._own

    def covered_by_total(self, family: Sequence[int], time: int | None) -> _FamilyCalls:
        """Add up a family's calls, without those made after its first session resumed."""
        own = _sum(self._own.get(member, _NOTHING) for member in family)
        if time and self._last_time.get(family[0], 0) > time:
            own = own.minus(self._since_resuming(family, time))
        return _FamilyCalls(
            own=own,
            copies=_sum(self._copies.get(member, _NOTHING) for member in family),
            has_unpriced=not self._with_unpriced.isdisjoint(family),
        )

    def _since_resuming(self, family: Sequence[int], time: int) -> _Amounts:
        # A subagent may work on after the last thing said, and the total still covers that.
        where = conditions.is_in("session", family)
        sql = f"""SELECT {totals_of(AMOUNTS)} FROM identified_calls
            WHERE {where.sql} AND counted AND NOT copied AND first >= (
                SELECT min(first) FROM identified_calls WHERE session = ? AND first > ?)"""
        [sums] = self._index.rows(sql, (*where.values, family[0], time))
        return _Amounts(*sums)
