"""Turn families of sessions into text, and send that where the user wants it."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from opencode_introspect import apps
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.export import output_files, selection
from opencode_introspect.export.results import FORMATS, Export
from opencode_introspect.export.selection import Family
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.model.session import Transcript
from opencode_introspect.render.as_json import dumps, plain
from opencode_introspect.workspace.runner import Runner
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.apps.protocol import App
    from opencode_introspect.secrets.masking import Masker

Value = TypeVar("Value")
#: The formats that people read. The others are for moving data.
FOR_READING = ("markdown", "html")


def export(
    runner: Runner,
    names: list[str],
    options: FilterOptions,
    *,
    format: str | None,
    to: str | os.PathLike[str] | Callable[[str], object] | None,
    overwrite: bool,
    redact: bool,
    redact_data: bool,
    subagents: bool,
    get_masker: Callable[[], Masker],
) -> Export:
    path = None if to is None or callable(to) else selection.place(to, named=bool(names))
    kind = selection.chosen_format(format, path or "")
    is_masked = redact if kind in FOR_READING else redact_data
    exporter = Exporter(runner, kind, get_masker, redact=is_masked)
    pieces: list[str] = []
    files: list[str] = []
    with runner.one_call():
        families = runner.run(
            lambda workspace: selection.families(
                workspace, names, workspace.filters(**options), subagents=subagents
            )
        )
        if path is None:
            exporter.to_stream(families, to if callable(to) else pieces.append)
        else:
            files = exporter.to_path(families, path, overwrite=overwrite)
    ids = tuple(session.id for family in families for session in family)
    return Export(kind, ids, exporter.masked, "".join(pieces), tuple(files))


class Exporter:
    def __init__(
        self, runner: Runner, kind: str, masker: Callable[[], Masker], *, redact: bool
    ) -> None:
        """`masker` makes one that knows the history's secrets. It is called only if needed."""
        self._runner, self.kind = runner, kind
        #: The app whose own format this is, if it is one.
        self._app = next((app for app in apps.every() if kind in app.export_formats), None)
        self._can_join = kind in ("markdown", "jsonl")
        self._masker, self._redact = cache(masker), redact
        self._masked: set[bytes] = set()

    @property
    def masked(self) -> int | None:
        """How many different secrets were masked, or None if none were looked for."""
        return len(self._masked) if self._redact else None

    def to_stream(self, families: list[Family], write: Callable[[str], object]) -> None:
        if len(families) > 1 and not self._can_join:
            raise InvalidInputError(
                f"A file in this format holds one session, and {len(families)} were chosen. "
                "Nothing was written. Give a folder: --output FOLDER/"
            )
        for n, family in enumerate(families):
            write("\n" * (n > 0 and self.kind == "markdown") + self._text(family))

    def to_path(self, families: list[Family], path: str, *, overwrite: bool) -> list[str]:
        several = len(families) > 1 or (self._app is not None and len(families[0]) > 1)
        named_as_folder = path.endswith(("/", os.sep)) or os.path.isdir(path)
        if named_as_folder or (several and not os.path.splitext(path)[1]):
            plan = {
                os.path.join(path, name): [held] for name, held in self._names(families).items()
            }
        else:
            plan = {path: families}
        output_files.check_free(plan, overwrite=overwrite)
        for file, held in plan.items():
            with output_files.writing(file, overwrite=overwrite) as write:
                self.to_stream(held, write)
        return list(plan)

    def _names(self, families: list[Family]) -> dict[str, Family]:
        # A file's name is seen by more people than its content, so it is always masked.
        titles = self._masker().mask([family[0].title for family in families])
        stems = output_files.distinct(
            map(output_files.stem, (family[0] for family in families), titles)
        )
        named = {}
        for stem, family in zip(stems, families, strict=True):
            if self._app:  # An import takes one session from a file.
                named[stem] = family[:1]
                named |= {
                    output_files.subagent_stem(stem, n): [s] for n, s in enumerate(family[1:], 1)
                }
            else:
                named[stem] = family
        return {stem + FORMATS[self.kind]: family for stem, family in named.items()}

    def _text(self, family: Family) -> str:
        """Export one family. Each is a task of its own, so that a retry repeats no output."""
        ids = [session.id for session in family]
        if app := self._app:
            return self._runner.run(lambda workspace: self._in_apps_format(workspace, app, ids))
        return self._runner.run(lambda workspace: self._from_transcripts(workspace, ids))

    def _in_apps_format(self, workspace: Workspace, app: App, ids: list[str]) -> str:
        family = [workspace.stored(session_id) for session_id in ids]
        document, warnings = app.export(self.kind, family)
        for stored in family:
            if stored.loss:  # An app's format has no way to mark a gap.
                warnings.append(f"The export of {stored.id} lacks what damage to the archive took.")
        workspace.reporter.warn(*warnings)
        return dumps(self._mask(document)[0]) + "\n"

    def _from_transcripts(self, workspace: Workspace, ids: list[str]) -> str:
        transcripts, count = self._mask([workspace.transcript(id_) for id_ in ids])
        if self.kind == "html":
            from opencode_introspect.render.html import page

            return page(transcripts, count)
        if self.kind == "markdown":
            from opencode_introspect.render.as_markdown import markdown

            return markdown(transcripts, count)
        return "".join(map(_json_lines, transcripts))

    def _mask(self, value: Value) -> tuple[Value, int | None]:
        """One family's content, and how many secrets were masked in it, if any were sought."""
        if not self._redact:
            return value, None
        from opencode_introspect.secrets.masking import Masker

        masker = Masker(self._masker().known)
        value = masker.mask(value)
        self._masked |= masker.masked
        return value, masker.count


def _json_lines(transcript: Transcript) -> str:
    lines = [{"record": "session"} | plain(transcript.session)]
    owner = {"record": "message", "session_id": transcript.session.id}
    lines += [owner | plain(message) for message in transcript.messages + transcript.queued]
    return "".join(f"{dumps(line)}\n" for line in lines)
