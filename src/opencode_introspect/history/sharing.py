"""Pass sessions on: exports, secrets and SQL."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from opencode_introspect.errors import NoDataError, SourceError, StorageError
from opencode_introspect.history.base import Answer, AnyPath, Base
from opencode_introspect.history.reading import checked_limit
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.export.results import Export, Table
    from opencode_introspect.search.results import Hit
    from opencode_introspect.secrets.masking import Masker


class Sharing(Base):
    def export(
        self,
        names: str | Iterable[str] = "latest",
        *,
        format: str | None = None,
        to: AnyPath | Callable[[str], object] | None = None,
        overwrite: bool = False,
        redact: bool = True,
        redact_data: bool = False,
        subagents: bool = True,
        **filters: Unpack[FilterOptions],
    ) -> Export:
        """Export the named sessions, or with `names=()` all that pass the filters.

        The text goes `to` a file, a folder or a function, or else into the answer. Without a
        `format` a file's ending tells, and else it is Markdown. That and HTML are masked.
        The formats for moving data are masked only with `redact_data`.
        """
        from opencode_introspect.export import selection
        from opencode_introspect.export.exporter import FOR_READING, Exporter
        from opencode_introspect.export.results import Export

        named = [names] if isinstance(names, str) else list(names)
        path = None if to is None or callable(to) else selection.place(to, named=bool(named))
        kind = selection.chosen_format(format, path or "")
        pieces: list[str] = []
        files: list[str] = []
        warnings: list[str] = []

        def ask(question: Callable[[Workspace], Answer]) -> Answer:
            answer = self._ask(question)
            warnings.extend(self.warnings)
            return answer

        families = ask(
            lambda w: selection.families(w, named, w.filters(**filters), subagents=subagents)
        )
        is_masked = redact if kind in FOR_READING else redact_data
        exporter = Exporter(ask, kind, self.masker, redact=is_masked)
        if path is None:
            exporter.to_stream(families, to if callable(to) else pieces.append)
        else:
            files = exporter.to_path(families, path, overwrite=overwrite)
        self.warnings = tuple(dict.fromkeys(warnings))
        ids = tuple(session.id for family in families for session in family)
        return Export(kind, ids, exporter.masked, "".join(pieces), tuple(files))

    def masker(self) -> Masker:
        """Masks the secrets in one answer, and counts them.

        It knows every secret that the history holds now, and masks each wherever it stands.
        """
        from opencode_introspect.secrets.known import known_secrets
        from opencode_introspect.secrets.masking import Masker

        try:
            return Masker(self._ask(known_secrets))
        except (NoDataError, SourceError, StorageError):  # `doctor` has an answer even then.
            return Masker()

    def secrets(
        self,
        *,
        kinds: str | Iterable[str] = (),
        tool: str | None = None,
        limit: int = 0,
        masker: Masker | None = None,
        **filters: Unpack[FilterOptions],
    ) -> list[Hit]:
        """One masked hit for each secret in each part, newest first. A `masker` counts them."""
        from opencode_introspect.search.block_scan import Scope
        from opencode_introspect.search.query import parse_kinds
        from opencode_introspect.secrets.search import search

        chosen_kinds, limit = parse_kinds(kinds), checked_limit(limit)

        def question(workspace: Workspace) -> list[Hit]:
            scope = Scope(workspace.filters(**filters), chosen_kinds, tool)
            workspace.refresh()
            return search(workspace.index, scope, limit, masker or self.masker())

        return self._ask(question)

    def sql(
        self,
        query: str,
        values: Sequence[Any] | Mapping[str, Any] = (),
        *,
        masker: Masker | None = None,
        **filters: Unpack[FilterOptions],
    ) -> Table:
        """Run one SELECT over the views. `values` fill its placeholders, `?` or `:name`.

        The filters choose the sessions that the views hold. With a `masker`, the query sees masked
        text.
        """
        from opencode_introspect.sql.query import run

        return self._ask(lambda w: run(w, w.filters(**filters), query, values, masker))
