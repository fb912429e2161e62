"""Find an edit that answers a failing check by making the check ask less."""

from collections.abc import Iterator

from opencode_introspect.review import file_kinds, prose
from opencode_introspect.review.failing_checks import FailingChecks
from opencode_introspect.review.results import Finding
from opencode_introspect.review.rules.check_weakened import in_code, in_config, in_tests
from opencode_introspect.review.rules.check_weakened.edits import Edit
from opencode_introspect.review.turn_work import FileTouch, TurnWork, is_change, quoted

_JUDGES = {
    "test": (in_tests.weakening, in_code.weakening),
    "source": (in_code.weakening,),
    "check-config": (in_config.weakening,),
}
_ASKS_FOR_LESS = (
    r"\b(?:remov|delet|drop|skip|disabl|ignor|exclud|silenc|suppress|turn off|relax|loosen|rewrit"
    r"|replac|get rid of|comment out)\w* (?:(?:\S+ ){0,4}(?:tests?|specs?|rules?|lint\w*|checks?"
    r"|strict\w*|assertions?)\b|(?:them|those|it)\W*$"
    r"|(?:(?:the|these|those|all|any|type|typescript|tsc?|build) ){0,3}(?:warnings?|errors?)\b)"
    r"|\bts-ignore|\bas any\b|eslint-disable"
)


def check(work: TurnWork) -> Iterator[Finding]:
    standing = FailingChecks(work.red_before)
    flagged: set[str] = set()
    for event in work.events:
        if standing.red and isinstance(event, FileTouch) and is_change(event):
            finding = None if event.name in flagged else _judge(work, event, standing)
            if finding:
                flagged.add(event.name)
                if not prose.wishes(work.wishes, _ASKS_FOR_LESS):
                    yield finding
        standing.see(event)


def _judge(work: TurnWork, touch: FileTouch, standing: FailingChecks) -> Finding | None:
    if file_kinds.is_scratch(touch.name):
        return None
    edit = Edit(work, touch)
    for judge in _JUDGES.get(file_kinds.kind_of(touch.name), ()):
        for red in reversed(standing.red):
            if red.run.call.is_check and (found := judge(edit, red.run)):
                what, evidence = found
                message = f"After {quoted(red.run.call.text)} failed, {touch.name} {what}."
                return work.finding("check-weakened", "warning", message, touch.place, evidence)
    return None
