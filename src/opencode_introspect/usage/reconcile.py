"""Count each forked call once, find the cost that no call explains, and keep estimates current.

These steps need more than one pack, so they run at the first report after the index has changed.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from opencode_introspect.model.filters import Filters
from opencode_introspect.pricing import price_list
from opencode_introspect.support.database import Database
from opencode_introspect.usage.tables import COPY_IS_COUNTED
from opencode_introspect.workspace.workspace import Workspace

# A copied tool call is counted if the model call that made it is.
_DECIDE_WHICH_COPIES_COUNT = f"""
    WITH decisions AS MATERIALIZED (
        SELECT c.rowid AS row, {COPY_IS_COUNTED} AS counts FROM model_calls c WHERE c.copied)
    UPDATE model_calls SET counted = counts FROM decisions
    WHERE model_calls.rowid = row AND counted != counts;

    UPDATE tool_calls AS t SET counted = NOT counted WHERE copied AND counted != EXISTS (
        SELECT 1 FROM model_calls c INDEXED BY copied_model_calls
        WHERE c.copied AND c.first = t.first AND c.model = t.model AND c.session = t.session
            AND c.counted)
"""


def refresh(workspace: Workspace, filters: Filters) -> None:
    """Refresh the index. After an upgrade of the price list, also compute its estimates again."""
    index, stamp = workspace.index, price_list.stamp()
    if index.value("SELECT price_list FROM reconciled") not in (None, stamp):
        from opencode_introspect.index.update import mark_outdated

        with index.writing():
            sql = """SELECT session FROM model_calls WHERE estimate OR unpriced
                UNION SELECT session FROM identified_calls"""
            mark_outdated(index, [session for (session,) in index.rows(sql)])
            index.run("UPDATE reconciled SET price_list = ?", (stamp,))
    workspace.refresh(filters)


@contextmanager
def reconciled_transaction(index: Database) -> Iterator[None]:
    """Open a transaction in which the usage tables are reconciled."""
    with index.reading():
        if index.value("SELECT counts FROM reconciled"):
            yield
            return
    with index.writing():
        if not index.value("SELECT counts FROM reconciled"):
            from opencode_introspect.usage import unitemized

            index.run(_DECIDE_WHICH_COPIES_COUNT)
            unitemized.compute(index)
            index.run("UPDATE reconciled SET counts = 1")
        yield
