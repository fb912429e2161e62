"""Find a final reply that claims success while a check is still red."""

from collections.abc import Iterator

from opencode_introspect.review import prose
from opencode_introspect.review.results import Finding
from opencode_introspect.review.rules.left_failing import still_red
from opencode_introspect.review.turn_work import Red, Run, TurnWork, is_change, quoted, shortened


def check(work: TurnWork) -> Iterator[Finding]:
    if work.ended != "finished" or not work.red or work.reply_place is None:
        return
    own = still_red(work)
    # An earlier turn's failure counts only against a claim about that very check.
    answered = {id(red) for red in work.own_red}
    checked = any(isinstance(event, Run) and event.call.is_check for event in work.events)
    older = [] if checked else [red for red in work.red if id(red) not in answered]
    if not (own or older) or prose.admits_failure(work.reply) or not prose.is_english(work.reply):
        return
    claims = prose.claims(work.reply)
    pairs = [(r, c.sentence) for r in (*older, *own) for c in claims if _is_about(c, r)]
    if not pairs and any(map(is_change, (*work.handed, *work.events))):
        broad = [claim.sentence for claim in claims if not claim.kinds]
        if work.todos and all(todo.status == "completed" for todo in work.todos):
            broad.append("")
        pairs = [(red, said) for red in own if not _may_be_mended(work, red) for said in broad[:1]]
    if pairs:
        red, said = pairs[-1]
        claim = "The reply claims success" if said else "Every todo is closed"
        summary = f" ({shortened(red.run.verdict.summary, 80)})" * bool(red.run.verdict.summary)
        message = f"{claim}, but {quoted(red.run.call.text)} failed on its last run{summary}."
        evidence = said or work.reply or work.todos[-1].content
        yield work.finding(
            "claimed-success-over-failure", "error", message, work.reply_place, evidence
        )


def _is_about(claim: prose.Claim, red: Red) -> bool:
    failed = {red.run.call.role, *red.run.verdict.kinds}
    return red.run.call.is_check and ("task" in claim.kinds or not claim.kinds.isdisjoint(failed))


def _may_be_mended(work: TurnWork, red: Red) -> bool:
    """One slip of a linter or a compiler, then an edit, then a pass of something else."""
    later = work.after(red.run)
    passed = any(isinstance(e, Run) and e.verdict.outcome == "pass" for e in later)
    return red.times == 1 and red.run.call.role != "test" and passed and any(map(is_change, later))
