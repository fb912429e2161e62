"""The part of the index that keeps the cost and tokens of each pack."""

from opencode_introspect.index.features import FeatureIndex, PackContents, PackRows
from opencode_introspect.usage import call_rows, tables


def _rows(pack: PackContents) -> PackRows:
    messages = pack.delivered
    rows = {
        "model_calls": call_rows.model_calls(messages),
        "tool_calls": call_rows.tool_calls(messages),
    }
    if pack.head and (billed := pack.head.billed):
        rows["running_totals"] = [(False, billed.cost, *billed.tokens)]
    return rows


INDEX = FeatureIndex(
    pack_tables=tables.PACK_TABLES,
    schema=tables.SCHEMA,
    rows=_rows,
    # With this, `list --since` finds every session that `usage --since` counts.
    extra_activity=f"""SELECT session, first FROM model_calls c
        WHERE c.copied AND {tables.COPY_IS_COUNTED}""",
)
