"""The part of the index that keeps the cost and tokens of each pack."""

from opencode_introspect.index.features import FeatureIndex, PackContents, PackRows
from opencode_introspect.model.session import Transcript
from opencode_introspect.model.times import millis
from opencode_introspect.pricing import price_list
from opencode_introspect.support.database import Database
from opencode_introspect.usage import call_rows, identified, tables


def _rows(pack: PackContents) -> PackRows:
    messages = pack.delivered
    rows = {
        "model_calls": call_rows.model_calls(messages),
        "identified_calls": call_rows.identified_calls(messages),
        "tool_calls": call_rows.tool_calls(messages),
    }
    if head := pack.head:
        rows["running_totals"] = _total_rows(head)
    return rows


def _total_rows(head: Transcript) -> list[call_rows.Row]:
    if head.billed:
        return [(None, None, *call_rows.amounts(head.billed))]
    return [
        (total.series, millis(total.time) if total.time else None, *call_rows.amounts(total.usage))
        for total in dict.fromkeys(head.running_totals)
    ]


def _finish(index: Database) -> None:
    identified.settle(index)
    sql = "UPDATE reconciled SET price_list = ? WHERE price_list IS NULL"
    index.run(sql, (price_list.stamp(),))


INDEX = FeatureIndex(
    pack_tables=tables.PACK_TABLES,
    schema=tables.SCHEMA,
    rows=_rows,
    finish=_finish,
    # With this, `list --since` finds every session that `usage --since` counts.
    extra_activity=f"""SELECT session, first FROM model_calls c
        WHERE c.copied AND {tables.COPY_IS_COUNTED}""",
)
