"""Export sessions: render each one with its subagents, and write the text to a stream or files."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from opencode_introspect import apps
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.export import output_files, own_files, selection
from opencode_introspect.export.results import FORMATS, Export
from opencode_introspect.export.selection import Family
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.model.session import Transcript
from opencode_introspect.render.as_json import dumps, to_json_value
from opencode_introspect.sessions import excerpts
from opencode_introspect.sessions.subagent_links import with_subagent_links
from opencode_introspect.workspace.runner import Runner
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.apps.protocol import App
    from opencode_introspect.secrets.masking import Masker

Value = TypeVar("Value")
#: The formats that are for sharing. The others are for moving data.
_SHARED_FORMATS = ("markdown", "html", "parquet")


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
    conversation: bool,
    get_masker: Callable[[], Masker],
) -> Export:
    """Implement `History.export`, which describes the arguments."""
    path = None if to is None or callable(to) else selection.output_path(to, named=bool(names))
    format_name = selection.chosen_format(format, path or "")
    is_masked = redact if format_name in _SHARED_FORMATS else redact_data
    exporter = Exporter(
        runner, format_name, get_masker, redact=is_masked, conversation=conversation
    )
    if conversation and (exporter.app or format_name == "parquet"):
        raise InvalidInputError(
            f"The format {format_name} holds whole sessions. Nothing was written. For only the "
            "conversation, choose markdown, html or jsonl."
        )
    if format_name == "parquet" and path is None:
        raise InvalidInputError(
            "The format parquet is a folder of files. Nothing was written. Add --output FOLDER"
        )
    # A subagent talks to the model that started it, and not to the user.
    with_subagents = subagents and not conversation
    pieces: list[str] = []
    files: list[str] = []
    with runner.one_call():
        families = runner.run(
            lambda workspace: selection.select_families(
                workspace,
                names,
                workspace.filters(**options),
                subagents=with_subagents,
                app=exporter.app,
                with_empty=format_name == "parquet",  # Their calls count in the view `usage`.
            )
        )
        if path is None:
            exporter.to_stream(families, to if callable(to) else pieces.append)
        else:
            files = exporter.to_path(families, path, overwrite=overwrite)
    ids = tuple(session.id for family in families for session in family)
    return Export(
        format=format_name,
        sessions=ids,
        masked=exporter.masked,
        text="".join(pieces),
        files=tuple(files),
    )


class Exporter:
    """Renders families of sessions in one format, and counts the secrets that it masks."""

    def __init__(
        self,
        runner: Runner,
        format_name: str,
        masker: Callable[[], Masker],
        *,
        redact: bool,
        conversation: bool,
    ) -> None:
        """`masker` returns a masker that knows the history's secrets.

        It is called only if needed.
        """
        self._runner, self._format, self._conversation = runner, format_name, conversation
        #: The app whose own format this is, if it is one.
        self.app = next((app for app in apps.every() if format_name in app.export_formats), None)
        #: One file can hold several sessions.
        self._can_join = format_name in ("markdown", "jsonl")
        self._masker, self._redact = cache(masker), redact
        self._masked: set[bytes] = set()

    @property
    def masked(self) -> int | None:
        """The number of different secrets that were masked, or None if masking is off."""
        return len(self._masked) if self._redact else None

    def to_stream(self, families: list[Family], write: Callable[[str], object]) -> None:
        """Pass the text of each family to `write`."""
        if len(families) > 1 and not self._can_join:
            raise InvalidInputError(
                f"A file in this format holds one session, and {len(families)} were chosen. "
                "Nothing was written. Give a folder: --output FOLDER/"
            )
        for n, family in enumerate(families):
            separator = "\n" if n > 0 and self._format == "markdown" else ""
            write(separator + self._render(family))

    def to_path(self, families: list[Family], path: str, *, overwrite: bool) -> list[str]:
        """Write one file, or a folder of files. Return the paths of the files."""
        if self._format == "parquet":
            return self._write_parquet(families, path, overwrite=overwrite)
        several = len(families) > 1 or (self.app is not None and len(families[0]) > 1)
        named_as_folder = path.endswith(("/", os.sep)) or os.path.isdir(path)
        is_folder = named_as_folder or (several and not os.path.splitext(path)[1])
        if is_folder and self.app and self.app.has_session_files:
            return self._write_own_files(families, path, overwrite=overwrite)
        if is_folder:
            plan = {
                os.path.join(path, name): [file_families]
                for name, file_families in self._file_names(families).items()
            }
        else:
            plan = {path: families}
        output_files.check_can_write(plan, overwrite=overwrite)
        for file, file_families in plan.items():
            with output_files.writing(file, overwrite=overwrite) as write:
                self.to_stream(file_families, lambda text: write(text.encode()))
        return list(plan)

    def _write_parquet(self, families: list[Family], folder: str, *, overwrite: bool) -> list[str]:
        from opencode_introspect.export import parquet

        parquet.require_pyarrow()
        sessions = [session for family in families for session in family]
        masker = self._masker() if self._redact else None
        files = self._runner.run(
            lambda workspace: parquet.write_views(
                workspace, sessions, folder, masker, overwrite=overwrite
            )
        )
        self._masked |= masker.masked if masker else set()
        return files

    def _write_own_files(
        self, families: list[Family], folder: str, *, overwrite: bool
    ) -> list[str]:
        """Write each session's files under the names by which its app finds them."""
        ids = [session.id for family in families for session in family]
        names = (name for session_id in ids for name in self._own_files(session_id))
        paths = {name: os.path.join(folder, *name.split("/")) for name in names}
        output_files.check_can_write(paths.values(), overwrite=overwrite)
        unwritten = dict(paths)
        for session_id in ids:  # They are read again, since all of them may not fit in memory.
            for name, content in self._own_files(session_id).items():
                if path := unwritten.pop(name, None):
                    with output_files.writing(path, overwrite=overwrite) as write:
                        write(self._masked_file(name, content))
        return [path for name, path in paths.items() if name not in unwritten]

    def _own_files(self, session_id: str) -> dict[str, bytes]:
        return self._runner.run(lambda workspace: own_files.read_files(workspace, session_id))

    def _masked_file(self, name: str, content: bytes) -> bytes:
        if not self._redact:
            return content
        return own_files.masked_file(name, content, lambda value: self._mask(value)[0])

    def _file_names(self, families: list[Family]) -> dict[str, Family]:
        """Map the name of each file in an export folder to the sessions that it holds."""
        # A file's name is seen by more people than its content, so it is always masked.
        titles = self._masker().mask([family[0].title for family in families])
        stems = output_files.unique_stems(
            map(output_files.stem, (family[0] for family in families), titles)
        )
        by_stem = {}
        for stem, family in zip(stems, families, strict=True):
            if self.app:  # An app imports only one session from each file.
                by_stem[stem] = family[:1]
                by_stem |= {
                    output_files.subagent_stem(stem, n): [s] for n, s in enumerate(family[1:], 1)
                }
            else:
                by_stem[stem] = family
        return {stem + FORMATS[self._format]: family for stem, family in by_stem.items()}

    def _render(self, family: Family) -> str:
        """Render one family. Each is a separate task, so that a retry does not repeat output."""
        ids = [session.id for session in family]
        if self.app and self.app.has_session_files:
            if files := self._own_files(ids[0]):
                name, content = next(iter(files.items()))  # The transcript is the first.
                return self._masked_file(name, content).decode(errors="replace")
            raise InvalidInputError(
                f"{family[0].short_id} has no file of its own. Nothing was written. Export the "
                "session that started it."
            )
        if app := self.app:
            return self._runner.run(lambda workspace: self._render_app_format(workspace, app, ids))
        return self._runner.run(lambda workspace: self._render_transcripts(workspace, ids))

    def _render_app_format(self, workspace: Workspace, app: App, ids: list[str]) -> str:
        family = [workspace.stored(session_id) for session_id in ids]
        document, warnings = app.export(self._format, family)
        for stored in family:
            if stored.loss:  # An app's format has no way to mark a gap.
                warnings.append(f"The export of {stored.id} lacks what damage to the archive took.")
        workspace.reporter.warn(*warnings)
        return dumps(self._mask(document)[0]) + "\n"

    def _render_transcripts(self, workspace: Workspace, ids: list[str]) -> str:
        transcripts = [with_subagent_links(workspace, workspace.transcript(id_)) for id_ in ids]
        if self._conversation:
            transcripts = list(map(_conversation_of, transcripts))
        transcripts, count = self._mask(transcripts)
        if self._format == "html":
            from opencode_introspect.render.html.export_page import page

            return page(transcripts, count)
        if self._format == "markdown":
            from opencode_introspect.render.as_markdown import markdown

            return markdown(transcripts, count)
        return "".join(map(_json_lines, transcripts))

    def _mask(self, value: Value) -> tuple[Value, int | None]:
        """Mask a value if masking is on. Also return how many secrets it had, or else None."""
        if not self._redact:
            return value, None
        from opencode_introspect.secrets.masking import Masker

        masker = Masker(self._masker().known)
        value = masker.mask(value)
        self._masked |= masker.masked
        return value, masker.count


def _conversation_of(transcript: Transcript) -> Transcript:
    """Keep only what the user and the model said to each other."""
    turns = excerpts.conversation_only(transcript.turns())
    messages = (message._replace(system=None) for turn in turns for message in turn.messages)
    return transcript._replace(messages=tuple(messages), queued=())


def _json_lines(transcript: Transcript) -> str:
    """Render a session as JSONL: one line for the session, then one for each message."""
    lines = [{"record": "session"} | to_json_value(transcript.session)]
    owner = {"record": "message", "session_id": transcript.session.id}
    lines += [owner | to_json_value(message) for message in transcript.messages + transcript.queued]
    return "".join(f"{dumps(line)}\n" for line in lines)
