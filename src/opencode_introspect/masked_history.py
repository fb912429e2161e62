"""A `History` that masks the secrets in all its results. Agents get this one."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from opencode_introspect.errors import AmbiguousError, NotFoundError
from opencode_introspect.history import History, Result
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.export.results import Export
    from opencode_introspect.review.results import Overview, Review
    from opencode_introspect.search.results import Hit, SessionHits
    from opencode_introspect.secrets.masking import Masker
    from opencode_introspect.sql.results import Table


class MaskedHistory(History):
    """Masks each result as it is returned, so a new method of `History` is masked too.

    A method that shortens text must mask it first, because no rule recognises half a secret. Those
    methods are overridden here.
    """

    _masker: Masker | None = None

    @staticmethod
    def warm() -> None:
        """Load the rules now, so that the first result need not wait for them."""
        from opencode_introspect.secrets.masking import Masker

        Masker.warm()

    def masker(self) -> Masker:
        """Return the masker that all results share until `renew`."""
        if self._masker is None:
            self._masker = super().masker()
        return self._masker

    def renew(self) -> None:
        """Reset the count, and learn the secrets that were added to the history."""
        self._masker = None

    @property
    def masked(self) -> int:
        """How many different secrets were masked since `renew`."""
        return self._masker.count if self._masker else 0

    def mask_message(self, message: str) -> str:
        """Mask a warning. This must not read the history: warnings come while it is read."""
        from opencode_introspect.secrets.masking import Masker

        return (self._masker or Masker()).mask(message)

    def _run(self, task: Callable[[Workspace], Result], **options: Any) -> Result:
        with self._runner.lock:
            if self._runner.is_running:  # Part of another task, whose result is masked.
                return super()._run(task, **options)
            try:
                result = super()._run(task, **options)
            except (AmbiguousError, NotFoundError) as error:  # These may list sessions' titles.
                raise type(error)(self.masker().mask(str(error))) from None
            # A bare string is an id, a path, or an export, which is masked before it is rendered.
            has_text = isinstance(result, tuple | builtins.list | dict)
            return self.masker().mask(result) if has_text else result

    def search(self, *arguments: Any, **options: Any) -> builtins.list[Hit]:
        options["masker"] = self.masker()
        return super().search(*arguments, **options)

    def search_sessions(self, *arguments: Any, **options: Any) -> builtins.list[SessionHits]:
        options["masker"] = self.masker()
        return super().search_sessions(*arguments, **options)

    def review(self, *arguments: Any, **options: Any) -> Review:
        options["masker"] = self.masker()
        return super().review(*arguments, **options)

    def review_all(self, **options: Any) -> Overview:
        if on_partial := options.get("on_partial"):
            masker = self.masker()
            options["on_partial"] = lambda overview: on_partial(masker.mask(overview))
        return super().review_all(**options)

    def export(self, *arguments: Any, **options: Any) -> Export:
        options.setdefault("redact_data", True)
        return super().export(*arguments, **options)

    def sql(self, *arguments: Any, **options: Any) -> Table:
        options["masker"] = self.masker()
        return super().sql(*arguments, **options)
