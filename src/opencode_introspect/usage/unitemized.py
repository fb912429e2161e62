"""Find the cost and tokens that are in an app's running totals, but in no recorded call."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import sub

from opencode_introspect.index import catalog
from opencode_introspect.model.session import Tokens
from opencode_introspect.support.database import Database
from opencode_introspect.usage.tables import AMOUNTS, totals_of

#: The columns in `tables.AMOUNTS`: the cost, the estimate, and then the tokens.
Amounts = Sequence[float]

_NOTHING: Amounts = (0, 0, *Tokens())
# A smaller difference between two costs comes only from the order in which floats were added.
_ROUNDING_ERROR = 1e-9


def compute(index: Database) -> None:
    """Fill the table `unitemized`."""
    index.run("DELETE FROM unitemized")
    rests = [*_beyond_own_totals(index), *_beyond_series(index)]
    rows = [(session, *rest) for session, rest in rests if any(rest)]
    index.run_many(f"INSERT OR REPLACE INTO unitemized VALUES (?{', ?' * len(_NOTHING)})", rows)


def _beyond_own_totals(index: Database) -> Iterator[tuple[int, Amounts]]:
    """Subtract each session's calls, including deleted ones, from a total that is only its own."""
    sql = f"""SELECT session, copied, {totals_of(AMOUNTS)} FROM model_calls
        WHERE session IN (SELECT session FROM running_totals WHERE series IS NULL) GROUP BY 1, 2"""
    calls = {(session, copied): amounts for session, copied, *amounts in index.rows(sql)}
    sql = f"SELECT session, {AMOUNTS} FROM running_totals WHERE series IS NULL"
    for session, *total in index.rows(sql):
        own, copied = (calls.get((session, copied), _NOTHING) for copied in (False, True))
        yield session, _unexplained(total, own, copied)


def _unexplained(total: Amounts, own_calls: Amounts, copied_calls: Amounts) -> Amounts:
    rest = _minus(total, own_calls)
    # A fork's total starts at 0. But an import may have computed it from all messages, and then it
    # includes the copies.
    without_copies = _minus(rest, copied_calls)
    cost, _, *tokens = without_copies
    copies_fit = min(cost, *tokens) > -_ROUNDING_ERROR
    copies_explain_cost = abs(cost) < _ROUNDING_ERROR < copied_calls[0]
    rest = _at_least_zero(without_copies if copies_fit or copies_explain_cost else rest)
    # If the calls explain the cost, tokens were just counted another way.
    return _NOTHING if total[0] and not rest[0] else rest


def _beyond_series(index: Database) -> Iterator[tuple[int, Amounts]]:
    """Subtract from each session's last total its calls, its subagents' and what it inherited."""
    totals: defaultdict[str, list[tuple[int, Amounts]]] = defaultdict(list)
    last_totals: defaultdict[int, dict[str, Amounts]] = defaultdict(dict)
    sql = f"SELECT session, series, {AMOUNTS} FROM running_totals WHERE series NOT NULL"
    for session, series, *total in index.rows(f"{sql} ORDER BY rowid"):
        totals[series].append((session, total))
        last_totals[session][series] = total
    if not totals:
        return
    calls = _calls_with_subagents(index)
    for session, by_series in last_totals.items():
        unpriced, *own = calls.get((session, False), (0, *_NOTHING))
        rest = _minus(_sum(by_series.values()), own)
        # A fork inherits the total that its original had then, which is the greatest that fits.
        # Of two sessions with the same total, the one that was indexed first keeps it.
        earlier = [
            total
            for series, last in by_series.items()
            for other, total in totals[series]
            if other != session and _fits(total, rest)
            if total != last or (other, False) in calls or other < session
        ]
        # If the original is lost, the copies of its calls are counted here.
        _, *copies = calls.get((session, True), (0, *_NOTHING))
        inherited = max(earlier, key=sum, default=copies if _fits(copies, rest) else _NOTHING)
        rest = _minus(rest, inherited)
        # A total that is less than the calls was written before the last of them.
        if _fits(_NOTHING, rest):
            cost, estimate, *counts = rest
            tokens = Tokens._make(map(int, counts))
            # A total does not always tell reasoning from other output.
            tokens = tokens._replace(output=max(tokens.output + tokens.reasoning, 0), reasoning=0)
            if any(tokens):
                yield session, _at_least_zero((cost, 0 if unpriced else estimate, *tokens))


def _calls_with_subagents(index: Database) -> dict[tuple[int, bool], Amounts]:
    """Add up the counted calls of each top-level session, and apart from them the copied ones.

    Each value is the number of calls with no price, and then the amounts.
    """
    tree = catalog.subagent_tree(index)
    numbers = dict(index.rows("SELECT id, number FROM main.sessions"))
    sql = f"""SELECT (SELECT id FROM main.sessions WHERE number = session), copied,
        {totals_of(f"unpriced, {AMOUNTS}")} FROM model_calls WHERE counted GROUP BY session, 2"""
    families = defaultdict(list)
    for session_id, copied, *figures in index.rows(sql):
        families[numbers[tree.root(session_id)], copied].append(figures)
    return {key: _sum(members) for key, members in families.items()}


def _fits(part: Amounts, whole: Amounts) -> bool:
    """Whether `whole` has at least the input of `part`. Output counts can be unfinished."""
    rest = Tokens._make(map(int, _minus(whole, part)[2:]))
    return min(rest.input, rest.cache_read, rest.cache_write) >= 0


def _sum(amounts: Iterable[Amounts]) -> Amounts:
    return [sum(column) for column in zip(*amounts, strict=True)]


def _minus(whole: Amounts, part: Amounts) -> Amounts:
    return list(map(sub, whole, part))


def _at_least_zero(amounts: Amounts) -> Amounts:
    return [amount if amount > _ROUNDING_ERROR else 0 for amount in amounts]
