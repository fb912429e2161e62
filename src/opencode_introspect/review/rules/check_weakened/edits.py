"""Compare one edit with what the turn did before and after it."""

import re
from functools import cached_property
from typing import NamedTuple

from opencode_introspect.model import paths
from opencode_introspect.review.diffs import removed_and_added
from opencode_introspect.review.turn_work import CommandRun, FileAccess, TurnWork, file_changes

_MAX_LINE_LENGTH = 400
#: In a script that edits a file, what follows one of these is the text that it takes out.
_OLD_TEXT = re.compile(
    r"""(?:\bs|['"])/[^/]*$|\bs\|[^|]*$|\bs#[^#]*$|(?:replace|sub)\(\s*r?(['"]+)(?:(?!\1).)*$"""
    r"""|\bold\w* ?= ?\(?\s*r?(['"]+)(?:(?!\2).)*$""",
    re.DOTALL,
)


class Weakening(NamedTuple):
    """How an edit weakened a check."""

    #: Follows the file's name in a sentence, as in "skips a test".
    description: str
    #: The line that shows it.
    evidence: str


class Edit:
    """One change to a file, with the lines that it removed and added."""

    def __init__(self, work: TurnWork, change: FileAccess) -> None:
        self.work = work
        self.change = change
        self.file_name = paths.last_name(change.name)

    @cached_property
    def removed(self) -> list[str]:
        lines, _ = removed_and_added(self.change.file.diff)
        if self.change.file.action != "edit" and not lines:
            # Overwriting or deleting a file does not record its old lines.
            lines = self._previous_content()
        return [line[:_MAX_LINE_LENGTH] for line in lines]

    @cached_property
    def added(self) -> list[str]:
        _, lines = removed_and_added(self.change.file.diff)
        return [line[:_MAX_LINE_LENGTH] for line in lines]

    @cached_property
    def other_changes(self) -> list[FileAccess]:
        """The turn's other changes, to any file."""
        return [other for other in file_changes(self.work.events) if other is not self.change]

    @cached_property
    def _later_changes(self) -> list[FileAccess]:
        """The turn's later changes to the same file."""
        later = file_changes(self.work.events_after(self.change))
        return [other for other in later if other.name == self.change.name]

    def _previous_content(self) -> list[str]:
        """Rebuild the file's lines from the session's earlier reads and changes."""
        lines: list[str] = []
        name = self.change.name.casefold()
        for event in self.work.events_before(self.change):
            if not isinstance(event, FileAccess) or event.name.casefold() != name:
                continue
            removed, added = removed_and_added(event.file.diff)
            if event.file.action == "read":
                part = event.location.part
                lines_read = re.sub(f"(?m)^{part.line_label or ''}", "", part.output or "").split(
                    "\n"
                )
                known = set(lines)  # Two reads may overlap.
                lines += [line for line in lines_read if line not in known]
            elif event.file.action == "edit":
                gone = {line.strip() for line in removed}
                lines = [line for line in lines if line.strip() not in gone] + added
            elif added:
                lines = added
        return lines

    def was_added_this_turn(self, text: str) -> bool:
        """Tell whether an earlier edit of this turn put the text into the file."""
        for other in file_changes(self.work.events):
            if other is self.change:
                break
            if other.name == self.change.name:
                removed, added = removed_and_added(other.file.diff)
                if text in "".join(added) and text not in "".join(removed):
                    return True
        return False

    def is_named_in_output_of(self, run: CommandRun) -> bool:
        """Tell whether a failed run's output names the file."""
        # `test_cart.py` is another file than `cart.py`.
        whole_name = rf"(?<![\w-])(?<!\w\.){re.escape(self.file_name)}(?!\w)"
        return bool(re.search(whole_name, run.output))

    def gained_line(self, pattern: re.Pattern[str]) -> str | None:
        return next(iter(self.gained_lines(pattern)), None)

    def gained_lines(self, pattern: re.Pattern[str]) -> list[str]:
        """Return the new lines that match and are kept, if the file now has more such lines."""
        if self.change.by_command and not self.change.file.diff:
            return self._lines_added_by_script(pattern)
        added = [line for line in self.added if pattern.search(line)]
        removed = [line.strip() for line in self.removed if pattern.search(line)]
        if len(added) <= len(removed):
            return []
        kept = [line for line in added if line.strip() not in removed and self.keeps_line(line)]
        return kept or self._rewritten_lines(pattern, len(added) - len(removed))

    def _rewritten_lines(self, pattern: re.Pattern[str], gained: int) -> list[str]:
        """Return the last form of matching lines that later edits reword, but never all remove."""
        last: list[str] = []
        for later in self._later_changes:
            removed, added = (
                [line for line in lines if pattern.search(line[:_MAX_LINE_LENGTH])]
                for lines in removed_and_added(later.file.diff)
            )
            gained += len(added) - len(removed)
            if gained <= 0 or later.file.action != "edit":
                return []
            if removed and added:
                last = added
        return last

    def _lines_added_by_script(self, pattern: re.Pattern[str]) -> list[str]:
        """Return the matching lines of a `sed -i` or an inline script, if it only adds matches."""
        command = self.change.location.part.command or ""
        matches = list(pattern.finditer(command))
        if not matches or any(_OLD_TEXT.search(command[: m.start()][-500:]) for m in matches):
            return []
        return [line for line in command.split("\n") if pattern.search(line)]

    def keeps_line(self, line: str) -> bool:
        """Tell whether an added line is still there at the end of the turn."""
        line, copies = line.strip(), 1
        for later in self._later_changes:
            removed, added = removed_and_added(later.file.diff)
            if later.file.action != "edit":
                copies = 0
            copies += (line in map(str.strip, added)) - (line in map(str.strip, removed))
            copies = max(copies, line in map(str.strip, added))
        return copies > 0

    def moves_text(self, text: str) -> bool:
        """Tell whether removed text is added to another file, or later to this one."""
        in_other_files = [other for other in self.other_changes if other.name != self.change.name]
        for other in in_other_files + self._later_changes:
            if text in other.file.diff:
                _, added = removed_and_added(other.file.diff)
                if any(text in line for line in added):
                    return True
        return False
