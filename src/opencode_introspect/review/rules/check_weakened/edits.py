"""One edit, with what came before and after it."""

import re
from functools import cached_property

from opencode_introspect.model import paths
from opencode_introspect.review import file_kinds
from opencode_introspect.review.turn_work import FileTouch, Run, TurnWork, is_change

#: What an edit did to a check, to follow the file's name, and the line that shows it.
Weakening = tuple[str, str] | None

_LINE_NUMBER = re.compile(r"(?m)^ *\d+[:|] ?")
_LONGEST_LINE = 400


class Edit:
    def __init__(self, work: TurnWork, touch: FileTouch) -> None:
        self.work, self.touch = work, touch
        self.file_name = paths.last_name(touch.name)

    @cached_property
    def _sides(self) -> tuple[list[str], list[str]]:
        removed, added = file_kinds.sides(self.touch.file.diff)
        if self.touch.file.action != "edit" and not removed:
            removed = self._last_seen()
        return [s[:_LONGEST_LINE] for s in removed], [s[:_LONGEST_LINE] for s in added]

    @property
    def removed(self) -> list[str]:
        return self._sides[0]

    @property
    def added(self) -> list[str]:
        return self._sides[1]

    def _last_seen(self) -> list[str]:
        """A whole file that is written has no diff, so its old lines come from earlier calls."""
        lines: list[str] = []
        for event in self.work.history(self.touch):
            if isinstance(event, FileTouch) and event.name.casefold() == self.touch.name.casefold():
                removed, added = file_kinds.sides(event.file.diff)
                if event.file.action == "read":
                    lines += _LINE_NUMBER.sub("", event.place.part.output or "").split("\n")
                elif event.file.action == "edit":
                    gone = {line.strip() for line in removed}
                    lines = [line for line in lines if line.strip() not in gone] + added
                else:
                    lines = added or lines
        return lines

    @cached_property
    def others(self) -> list[FileTouch]:
        """The turn's other changes."""
        touches = (e for e in self.work.events if isinstance(e, FileTouch) and e is not self.touch)
        return [touch for touch in touches if is_change(touch)]

    @cached_property
    def _later(self) -> list[FileTouch]:
        later = (event for event in self.work.after(self.touch) if isinstance(event, FileTouch))
        return [touch for touch in later if touch.name == self.touch.name and is_change(touch)]

    def follows_writing(self, text: str) -> bool:
        """Whether an earlier edit of this turn put the text into the file."""
        same = (t for t in self.others if t.name == self.touch.name)
        earlier = (t for t in same if not any(t is later for later in self._later))
        sides = (file_kinds.sides(touch.file.diff) for touch in earlier)
        return any(text in "".join(new) and text not in "".join(old) for old, new in sides)

    def is_blamed_by(self, run: Run) -> bool:
        return self.file_name in run.output

    def gains(self, pattern: re.Pattern[str]) -> str | None:
        """A new line that has the pattern, if the file has it more often now and stays so."""
        new = [line for line in self.added if pattern.search(line)]
        old = [line.strip() for line in self.removed if pattern.search(line)]
        fresh = (line for line in new if line.strip() not in old and self.keeps(line))
        return next(fresh, None) if len(new) > len(old) else None

    def keeps(self, line: str) -> bool:
        """Whether an added line is still there at the end of the turn."""
        for touch in self._later:
            removed, added = (
                {s.strip() for s in side} for side in file_kinds.sides(touch.file.diff)
            )
            if line.strip() not in added and (
                line.strip() in removed or touch.file.action != "edit"
            ):
                return False
        return True

    def moves(self, text: str) -> bool:
        """Whether removed text turns up again, in this file or in another."""
        elsewhere = [t for t in self.others if t.name != self.touch.name] + self._later
        holders = (touch for touch in elsewhere if text in touch.file.diff)
        return any(
            text in line for touch in holders for line in file_kinds.sides(touch.file.diff)[1]
        )
