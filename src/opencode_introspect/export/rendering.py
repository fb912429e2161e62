"""Turn sessions into the content of an export, and mask it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from opencode_introspect import apps
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.export import app_files
from opencode_introspect.export.selection import Family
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


class Renderer:
    """Renders families of sessions in one format."""

    def __init__(
        self,
        runner: Runner,
        format_name: str,
        *,
        get_masker: Callable[[], Masker] | None,
        conversation: bool,
    ) -> None:
        """`get_masker` is called only when there is text to mask. Without it, nothing is masked."""
        self.format = format_name
        #: The app whose own format this is, if it is one.
        self.app = next((app for app in apps.every() if format_name in app.export_formats), None)
        self._runner, self._get_masker, self._conversation = runner, get_masker, conversation
        self._masked: set[bytes] = set()

    @property
    def masked(self) -> int | None:
        """The number of different secrets that were masked, or None if masking is off."""
        return len(self._masked) if self._get_masker else None

    def render(self, family: Family) -> bytes:
        """Render one family. Each is a separate task, so that a retry does not repeat output."""
        ids = [session.id for session in family]
        app = self.app
        if app is None:
            text = self._runner.run(lambda workspace: self._render_transcripts(workspace, ids))
            return text.encode()
        if not app.has_session_files:
            text = self._runner.run(lambda workspace: self._render_app_format(workspace, app, ids))
            return text.encode()
        if files := self.read_app_files(ids[0]):
            name, content = next(iter(files.items()))  # The transcript is the first.
            return self.masked_app_file(name, content)
        raise InvalidInputError(
            f"{family[0].short_id} has no file of its own. Nothing was written. Export the "
            "session that started it."
        )

    def read_app_files(self, session_id: str) -> dict[str, bytes]:
        """Return the files that a session's app wrote. They are not yet masked."""
        return self._runner.run(lambda workspace: app_files.read_files(workspace, session_id))

    def masked_app_file(self, name: str, content: bytes) -> bytes:
        """Mask one of those files, if masking is on."""
        if not self._get_masker:
            return content
        return app_files.masked_file(name, content, lambda value: self._mask(value)[0])

    def write_parquet(self, families: list[Family], folder: str, *, overwrite: bool) -> list[str]:
        """Write the SQL views. They are too large to render first, and to write afterwards."""
        from opencode_introspect.export import parquet

        parquet.require_pyarrow()
        sessions = [session for family in families for session in family]
        masker = self._get_masker() if self._get_masker else None
        files = self._runner.run(
            lambda workspace: parquet.write_views(
                workspace, sessions, folder, masker, overwrite=overwrite
            )
        )
        if masker:
            self._masked |= masker.masked
        return files

    def _render_app_format(self, workspace: Workspace, app: App, ids: list[str]) -> str:
        family = [app_files.stored_session(workspace, session_id) for session_id in ids]
        document, warnings = app.export(self.format, family)
        workspace.reporter.warn(*warnings)
        document, _ = self._mask(document)
        return dumps(document) + "\n"

    def _render_transcripts(self, workspace: Workspace, ids: list[str]) -> str:
        transcripts = [with_subagent_links(workspace, workspace.transcript(id_)) for id_ in ids]
        if self._conversation:
            transcripts = list(map(_conversation_of, transcripts))
        transcripts, masked_count = self._mask(transcripts)
        if self.format == "html":
            from opencode_introspect.render.html.export_page import page

            return page(transcripts, masked_count)
        if self.format == "markdown":
            from opencode_introspect.render.as_markdown import markdown

            return markdown(transcripts, masked_count)
        return "".join(map(_json_lines, transcripts))

    def _mask(self, value: Value) -> tuple[Value, int | None]:
        """Mask a value if masking is on. Also return how many secrets it had, or else None."""
        if not self._get_masker:
            return value, None
        from opencode_introspect.secrets.masking import Masker

        masker = Masker(self._get_masker().known)  # Each page gives its own count.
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
