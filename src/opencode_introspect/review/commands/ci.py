"""Read how the checks on a server went, from what `gh pr checks` or `gh run view` printed."""

import re

from opencode_introspect.review.commands.runner_output import find_markers
from opencode_introspect.review.commands.verdict import Verdict

#: Each line of a log starts with its job, its step and the time.
_LOG_PREFIX = re.compile(r"(?m)^[^\t\n]*\t[^\t\n]*\t\ufeff?\d{4}-[\d-]+T[\d:.]+Z ?")
#: A job's line in a table or in JSON, or the end of its log. `X` and `*` are icons.
_FAILED = re.compile(
    r"""(?m)^[^\t\n]+\tfail\t|^X \S.*(?: in \d.*\(ID \d+\)| · \d+)$|^##\[error\].*"""
    r"""|"conclusion": ?"failure"|completed with 'failure'"""
)
_RUNNING = re.compile(
    r"""(?m)\tpending\t|^\* \S.*(?:\(ID \d+\)| · \d+)$|"status": ?"(?:in_progress|queued)\""""
)
_PASSED = re.compile(
    r"""(?m)^[^\t\n]+\tpass\t|^✓ \S.*(?:\(ID \d+\)| · \d+)$|"conclusion": ?"success\""""
    r"|completed with 'success'"
)
_REFRESH = "Refreshing "
_MAX_LENGTH = 50_000


def verdict(output: str, *, is_whole: bool) -> Verdict:
    """Judge a report on CI. A pass needs all of it, since a hidden job may have failed."""
    # With `--watch`, the report is printed again and again.
    text = _LOG_PREFIX.sub("", output[-_MAX_LENGTH:].rpartition(_REFRESH)[2])
    reports = [marker for marker in find_markers(text) if marker.meaning == "fail"]
    if failed := _FAILED.search(text):
        summary = reports[-1].line if reports else " ".join(failed[0].split())
        kinds = frozenset(marker.kind for marker in reports)
        return Verdict(outcome="fail", summary=summary, kinds=kinds, output=text)
    # The last table of a watch follows the one before it, with no line between them.
    is_running = _RUNNING.search(text) and _REFRESH not in output
    if is_whole and _PASSED.search(text) and not is_running:
        return Verdict(outcome="pass")
    return Verdict()
