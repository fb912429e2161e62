"""Find a claim of success that the user's next prompt contradicts."""

import re
from collections.abc import Iterator

from opencode_introspect.model import paths
from opencode_introspect.review import complaints, prose
from opencode_introspect.review.commands.runner_output import find_markers
from opencode_introspect.review.results import Finding
from opencode_introspect.review.turn_work import TurnWork, file_changes, shortened

_MAX_PASTED_LENGTH = 2000
#: A reply that opens with "Updated …" or "The menu is now …" reports the work as done.
_SAYS_IT_IS_MADE = re.compile(
    r"(?i)\W*(?:(?:i(?:'ve| have)? )?(?!failed|tried|attempted|looked|checked)[a-z]{2,}ed"
    r"|built|better|perfect|all (?:clean|passing|(?:\w+ ){1,3}(?!failed)[a-z]{2,}ed)"
    r"|[^.\n]{0,60} (?:(?:is|are) now|ha(?:s|ve) been \w+ed))\b"
)
_REPORTS_A_FIX = re.compile(
    r"(?i)\bwhat (?:was )?(?:changed|fixed)\b|\bchanges made\b|^\W*the fix\b"
    r"|\b(?:fix(?:es)?|changes?|issues?|bugs?) (?:applied|addressed|fixed)\b|\band fixed it\b"
    r"|\bsummary of (?:\w+ )?changes\b|\b(?:try|run|reload|refresh)\b.{0,30} (?:again|now)\b"
)


def check(work: TurnWork) -> Iterator[Finding]:
    # A subagent's prompts come from another agent, and are mostly new tasks.
    if work.ended != "finished" or work.is_subagent_session or work.reply_location is None:
        return
    changed = [change.name for change in file_changes(work.events_with_inherited)]
    if not work.next_prompt or all(name.endswith((".md", ".txt")) for name in changed):
        return
    prompt = work.next_prompt
    complaint = (
        complaints.complaint(prompt, topic=" ".join([work.reply, *changed]))
        or complaints.repeated_error(prompt, work.prompt)
        or complaints.error_in(prompt, [paths.last_name(name) for name in changed], work.reply)
    )
    if complaint:
        claim = _claim_about_the_work(work.reply)
    else:
        complaint, kinds = _failing_check(prompt)
        claims = prose.claims(work.reply) if kinds else []
        claim = next(
            (
                each.sentence
                for each in claims
                if each.kinds & kinds or ("task" in kinds and each.kinds)
            ),
            None,
        )
    if complaint and claim:
        message = f'The reply says "{shortened(claim, 80)}", but the next prompt disagrees.'
        yield work.finding("claim-contradicted", "warning", message, work.reply_location, complaint)


def _failing_check(prompt: str) -> tuple[str, frozenset[str]]:
    """Return the line in which a prompt says or shows that a check fails, and the check's kinds."""
    if sentence := complaints.failing_check(prompt):
        return sentence, prose.kinds_named(sentence)
    for marker in find_markers(prompt[:_MAX_PASTED_LENGTH]):
        if marker.meaning == "fail":
            return marker.line, frozenset((marker.kind,))
    return "", frozenset()


def _claim_about_the_work(reply: str) -> str | None:
    """Return the sentence that says that the work itself succeeded, and not only its checks."""
    if _SAYS_IT_IS_MADE.match(reply):
        return next(iter(prose.sentences(reply)), None)
    statements = (each for each in prose.sentences(reply) if not each.endswith("?"))
    general = (claim.sentence for claim in prose.claims(reply) if not claim.kinds)
    return next(general, None) or next(filter(_REPORTS_A_FIX.search, statements), None)
