"""Format the steps of `install` and `uninstall`."""

from collections.abc import Iterator

from opencode_introspect.install.results import SetupReport
from opencode_introspect.render.terminal import Style, one_line
from opencode_introspect.render.terminal_markdown import wrap_lines
from opencode_introspect.support.folders import tilde

_PAST_TENSE = {
    "create": "created",
    "edit": "edited",
    "remove": "removed",
    "enable": "enabled",
    "disable": "disabled",
    "keep": "kept",
    "skip": "skipped",
    "fail": "failed",
}
_ACTION_LOOKS = {"keep": "dim", "skip": "yellow", "fail": "bold red"}
_MARGIN = 18


def setup_lines(style: Style, report: SetupReport) -> Iterator[str]:
    for step in report.actions:
        action = _PAST_TENSE[step.action] if report.applied else step.action
        look = _ACTION_LOOKS.get(step.action, "green")
        yield f"{step.part:8}{style(f'{action:10}', look)}{one_line(tilde(step.target))}"
        if step.detail:
            for line in wrap_lines(style, one_line(step.detail), _MARGIN):
                yield " " * _MARGIN + style(line, "dim" if step.changes else look)
