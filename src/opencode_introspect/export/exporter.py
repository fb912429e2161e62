"""Turn families of sessions into text, and send that where the user wants it."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.export import output_files
from opencode_introspect.export.results import FORMATS
from opencode_introspect.export.selection import Family
from opencode_introspect.model.session import Transcript
from opencode_introspect.render.as_json import dumps, plain
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker

Value = TypeVar("Value")
#: Puts one question to the history. Each family is one, so that a retry repeats no output.
Ask = Callable[[Callable[[Workspace], str]], str]


#: The formats that people read. The others are for moving data.
FOR_READING = ("markdown", "html")


class Exporter:
    def __init__(self, ask: Ask, kind: str, masker: Callable[[], Masker], *, redact: bool) -> None:
        """`masker` makes one that knows the history's secrets. It is called only if needed."""
        self._ask, self.kind = ask, kind
        self._is_opencode = kind.startswith("opencode")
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
        several = len(families) > 1 or (self._is_opencode and len(families[0]) > 1)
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
            if self._is_opencode:  # An import takes one session from a file.
                named[stem] = family[:1]
                named |= {
                    output_files.subagent_stem(stem, n): [s] for n, s in enumerate(family[1:], 1)
                }
            else:
                named[stem] = family
        return {stem + FORMATS[self.kind]: family for stem, family in named.items()}

    def _text(self, family: Family) -> str:
        make = self._as_opencode if self._is_opencode else self._from_transcripts
        return self._ask(lambda workspace: make(workspace, [session.id for session in family]))

    def _as_opencode(self, workspace: Workspace, ids: list[str]) -> str:
        from opencode_introspect.apps.opencode.export.document import document, nested

        wanted = int(self.kind.partition("-")[2] or 0) or None
        first = document(workspace.stored(ids[0]), wanted)
        documents = [first, *(document(workspace.stored(id_), first.generation) for id_ in ids[1:])]
        workspace.reporter.warn(*(note for found in documents for note in found.notes))
        exported, _ = self._mask(nested(documents))
        return dumps(exported) + "\n"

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
