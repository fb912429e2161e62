"""Pass progress and warnings from long-running work to the caller."""

from collections.abc import Callable

#: Called with the task's name, the amount done, and the total amount.
OnProgress = Callable[[str, int, int], None]
OnWarning = Callable[[str], None]


class Reporter:
    """Calls the optional callbacks. Each distinct warning is passed on only once."""

    def __init__(
        self, on_warning: OnWarning | None = None, on_progress: OnProgress | None = None
    ) -> None:
        self._on_warning = on_warning
        self._on_progress = on_progress
        #: The warnings so far, as an ordered set.
        self.warnings: dict[str, None] = {}

    def warn(self, *messages: str) -> None:
        for message in messages:
            if message not in self.warnings:
                self.warnings[message] = None
                if self._on_warning:
                    self._on_warning(message)

    def progress(self, task: str, done: int, total: int) -> None:
        if self._on_progress:
            self._on_progress(task, done, total)
