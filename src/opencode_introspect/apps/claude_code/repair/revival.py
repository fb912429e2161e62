"""Find why a session no longer answers, and make the records that fix it."""

import re
from typing import NamedTuple

from opencode_introspect.apps.claude_code.doctor.outline import Outline
from opencode_introspect.apps.claude_code.repair import appending, block_fixes
from opencode_introspect.apps.claude_code.repair.blocks import ResumedHistory, read_records
from opencode_introspect.apps.claude_code.repair.content import Content
from opencode_introspect.recovery.refusals import Cause, Refusal, classify
from opencode_introspect.support.json_values import Json, integer, obj, objects, text

#: One such error may have another cause, or go away with `/compact`.
_UNCERTAIN = (Cause.CONTEXT_SIZE, Cause.UNEXPLAINED, Cause.FILTERED, Cause.MISSING_REASONING)
#: Claude Code checks an image itself before it sends it, and has its own words for that.
_OWN_SIZE_CHECK = r"base64 size \([^)]*\) exceeds API limit \(([^)]*)\)"


class TranscriptRevival(NamedTuple):
    refusal: Refusal
    is_certain: bool
    #: The `uuid` of each record that must change.
    changed: list[str]
    #: What to append to the transcript. It is empty if no fix is known.
    records: list[Json]


def find_revival(session_id: str, content: Content) -> TranscriptRevival | None:
    """Return the fix for a transcript that ends in a refusal. Otherwise return None."""
    outline = Outline(content.lines())
    errors = read_records(content, outline.unanswered_errors).values()
    if not (refusals := list(filter(None, map(_refusal_in, errors)))):
        return None
    refusal, history = refusals[-1], ResumedHistory(content, outline)
    is_certain = refusal.cause not in _UNCERTAIN or (
        refusal.cause is Cause.CONTEXT_SIZE and block_fixes.exceeds_context(history, refusal)
    )
    is_repeated = len(refusals) > 1
    if (is_certain or is_repeated) and (fix := block_fixes.FIXES.get(refusal.cause)):
        fix(history, refusal)
    block_fixes.fix_invalid(history)
    changed = history.changed()
    if not (changed or is_repeated):
        return None
    records = appending.replacements(session_id, changed)
    return TranscriptRevival(
        refusal=refusal,
        is_certain=is_certain,
        changed=[record.link.uuid for record in changed],
        records=[*records, *appending.end_marker(session_id, outline)] if changed else [],
    )


def _refusal_in(error: Json) -> Refusal | None:
    if error.get("apiError") == "media_removed":  # Claude Code has dealt with it.
        return None
    shown = (text(block.get("text")) for block in objects(obj(error.get("message")).get("content")))
    for words in filter(None, (text(error.get("errorDetails")), *shown)):
        plain = re.sub(_OWN_SIZE_CHECK, r"exceeds \1", words)
        if refusal := classify(plain, integer(error.get("apiErrorStatus"))):
            return refusal._replace(text=words)
    return None
