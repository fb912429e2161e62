"""What the reader of one message needs to know about its session."""

from typing import NamedTuple

from opencode_introspect.apps.opencode.sources.spill import spill_key, text_after_notes
from opencode_introspect.model import paths
from opencode_introspect.model.records import Record
from opencode_introspect.model.session import FileAction, Part
from opencode_introspect.support.json_values import label, text

_TEXT_MIME_ENDINGS = ("json", "xml", "yaml", "javascript", "x-sh", "toml", "x-directory")


class SessionContext(NamedTuple):
    directory: str
    #: When the session was created, in Unix milliseconds. Older messages are a fork's copies.
    created: float
    #: The session's version counted reasoning tokens as output too.
    reasoning_in_output: bool
    #: Spill files and blobs, by key.
    files: dict[str, Record]
    #: The path from the project's root to `directory`.
    subpath: str = ""

    def snapshot(self, part_id: str, names: object) -> Part:
        """Make the part for the files that a step changed. Names start at the project's root."""
        folders = [step for step in self.subpath.replace("\\", "/").split("/") if step]
        root = paths.resolve("../" * len(folders) or ".", self.directory)
        labels = map(label, names) if isinstance(names, list) else ()
        files = (FileAction(paths.resolve(name, root), "edit") for name in labels if name)
        return Part(id=part_id, type="patch", files=tuple(files), bookkeeping="snapshot")

    def spilled(self, named_paths: list[object], output: str | None) -> str | None:
        """Return the text of the spill files that a call names in its metadata or its output."""
        if not self.files:
            return None
        named_paths = [*named_paths, *text_after_notes(output or "")]
        keys = dict.fromkeys(spill_key(path) for path in named_paths if isinstance(path, str))
        bodies = [self.files[key].body for key in keys if key and key in self.files]
        return b"\n".join(bodies).decode(errors="replace") if bodies else None

    def attachment(self, part_id: str, name: object, mime: object, url: object) -> Part:
        """Make the part for a file in a prompt or a result. A text file also gets its `text`."""
        mime_type = label(mime) or ""
        address = text(url) or ""
        if address.startswith("media:") and (
            blob := self.files.get(address.removeprefix("media:"))
        ):
            from binascii import b2a_base64

            address = f"data:{mime_type};base64,{b2a_base64(blob.body, newline=False).decode()}"
        is_text = mime_type.startswith("text/") or mime_type.endswith(_TEXT_MIME_ENDINGS)
        content = _data_url_text(address) if is_text and address.startswith("data:") else None
        return Part(
            id=part_id, type="file", text=content, name=label(name), mime=mime_type, url=address
        )


def _data_url_text(url: str) -> str | None:
    header, _, payload = url.partition(",")
    if not header.endswith(";base64"):
        from urllib.parse import unquote

        return unquote(payload)
    from binascii import a2b_base64

    try:
        return a2b_base64(payload + "==").decode(errors="replace")
    except ValueError:
        return None
