"""Find a claim of success that the user's next prompt contradicts."""

import re
from collections.abc import Iterator

from opencode_introspect.model import paths
from opencode_introspect.review import prose
from opencode_introspect.review.commands.runner_output import find_markers
from opencode_introspect.review.complaints import confirmed, english, other_languages, pasted_errors
from opencode_introspect.review.results import Finding
from opencode_introspect.review.turn_work import TurnWork, command_runs, file_changes, shortened

_MAX_PASTED_LENGTH = 2000
_MAX_REQUEST_LENGTH = 300
#: A reply that opens so offers an attempt, or goes on with the work.
_IS_TENTATIVE = re.compile(
    r"(?i)\b(?:might|may|maybe|perhaps|hopefully|not sure|let me(?! know)|i(?:'ll| will)|tried"
    r"|attempted|still (?:fail|broken)\w*|could(?:n't| not)|unable)\b|\?$"
    r"|^(?:it|the \w+) failed\b"
)
#: Logging that is added to find a fault is not meant to fix it.
_ONLY_DIAGNOSES = re.compile(
    r"(?i)\badded (?:\w+ ){0,3}(?:logging|logs|diagnostics?)\b|\bwhat does \S+ (?:say|show|print)"
    r"|\b(?:paste|share|send me) (?:\w+ ){1,3}(?:output|logs?|them|what you see)\b"
    r"|\b(?:will|should) (?:reveal|tell us|show us)\b|\bto see what\b|\bonce we see\b"
)
#: With this at its end, a reply is still looking for the fault. The next prompt only answers it.
_ASKS_FOR_EVIDENCE = re.compile(
    r"(?i)\b(?:console|logs?)\b[^.\n]{0,60}\b(?:shows?|says?|see|tell|output)\b"
    r"|\b(?:check|open|watch|look at) (?:the |your )?(?:browser(?:'s)? )?(?:console|logs)"
    r"|\btell (?:us|me) (?:exactly )?(?:what|where|whether|if|which)|let me know what|\bpaste\b"
    r"|コンソール|控制台|콘솔"
)
_ENDING_LENGTH = 400


def check(work: TurnWork) -> Iterator[Finding]:
    # A subagent's prompts come from another agent, and are mostly new tasks.
    if work.ended != "finished" or work.is_subagent_session or work.reply_location is None:
        return
    changed = [change.name for change in file_changes(work.events_with_inherited)]
    if not work.next_prompt or all(name.endswith((".md", ".txt")) for name in changed):
        return
    prompt = work.next_prompt
    topic = " ".join([work.reply, work.prompt[:_MAX_REQUEST_LENGTH], *changed])
    complaint = (
        english.complaint(prompt, topic=topic)
        or other_languages.complaint(prompt)
        or pasted_errors.repeated_error(prompt, work.prompt)
        or _error_from_the_work(work, changed)
        or _confirmed_by_the_agent(work, changed)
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


def _error_from_the_work(work: TurnWork, changed: list[str]) -> str | None:
    """Return an error in the next prompt, if the user met it while trying the turn's work."""
    prompt = work.next_prompt
    error = pasted_errors.any_error(prompt)
    if error is None:
        return None
    names = [paths.last_name(name) for name in changed]
    if pasted_errors.comes_from_the_work(error, prompt, names, work.reply):
        return error
    return error if _user_may_be_testing_it(work) else None


def _confirmed_by_the_agent(work: TurnWork, changed: list[str]) -> str | None:
    """Return the next prompt's sign of trouble, if the agent then fixes a fault in its own work."""
    if all(change.name not in changed for change in file_changes(work.next_events)):
        return None
    if not confirmed.agent_finds_a_fault([remark.part.text or "" for remark in work.next_remarks]):
        return None
    if _ASKS_FOR_EVIDENCE.search(work.reply[-_ENDING_LENGTH:]) or not _user_may_be_testing_it(work):
        return None
    return confirmed.sign_of_trouble(work.next_prompt)


def _user_may_be_testing_it(work: TurnWork) -> bool:
    """Tell whether the turn ran no tests, and the next prompt stays with the turn's work."""
    was_tested = any("test" in run.kinds for run in command_runs(work.events))
    return not (was_tested or english.asks_for_something_else(work.next_prompt))


def _failing_check(prompt: str) -> tuple[str, frozenset[str]]:
    """Return the line in which a prompt says or shows that a check fails, and the check's kinds."""
    if sentence := english.failing_check(prompt):
        return sentence, prose.kinds_named(sentence)
    for marker in find_markers(prompt[:_MAX_PASTED_LENGTH]):
        if marker.meaning == "fail":
            return marker.line, frozenset((marker.kind,))
    return "", frozenset()


def _claim_about_the_work(reply: str) -> str | None:
    """Return the sentence that reports the work as done.

    After an edit, any plain account of it does so, unless the reply has its reservations.
    """
    if general := [claim.sentence for claim in prose.claims(reply) if not claim.kinds]:
        return general[0]
    opening = "".join(prose.sentences(reply)[:1])
    if _IS_TENTATIVE.search(opening) or _ONLY_DIAGNOSES.search(reply):
        return None
    return opening or None
