"""What reading one message needs to know of its session."""

from typing import NamedTuple

from opencode_introspect.apps.opencode.sources.spill import paths_noted_in, spill_key
from opencode_introspect.apps.opencode.values import label, text
from opencode_introspect.model import paths
from opencode_introspect.model.records import Record
from opencode_introspect.model.session import FileAction, Part

_TEXT_MIME_ENDINGS = ("json", "xml", "yaml", "javascript", "x-sh", "toml", "x-directory")


class SessionContext(NamedTuple):
    directory: str
    #: When the session was created, in Unix milliseconds. Older messages are a fork's copies.
    created: float
    #: The session's version counted reasoning tokens as output too.
    overlap: bool
    files: dict[str, Record]
    #: `directory`, from the root of its project.
    subpath: str = ""

    def changes(self, part_id: str, names: object) -> Part:
        """The files that changed during a step. Relative names start at the project's root."""
        steps = [step for step in self.subpath.replace("\\", "/").split("/") if step]
        root = paths.resolve("../" * len(steps) or ".", self.directory)
        listed = map(label, names) if isinstance(names, list) else ()
        files = (FileAction(paths.resolve(name, root), "edit") for name in listed if name)
        return Part(part_id, "patch", files=tuple(files), bookkeeping="snapshot")

    def spilled(self, named: list[object], output: str | None) -> str | None:
        """The spill file that a call names in its metadata, or else in a note in its output."""
        if not self.files:
            return None
        named = [*named, *paths_noted_in(output or "")]
        keys = dict.fromkeys(spill_key(path) for path in named if isinstance(path, str))
        found = [self.files[key].body for key in keys if key and key in self.files]
        return b"\n".join(found).decode(errors="replace") if found else None

    def attachment(self, part_id: str, name: object, mime: object, url: object) -> Part:
        """A file that came with a prompt or a result. One that is text has its `text`."""
        kind, address, content = label(mime) or "", text(url) or "", None
        if address.startswith("media:") and (blob := self.files.get(address[6:])):
            from binascii import b2a_base64

            address = f"data:{kind};base64,{b2a_base64(blob.body, newline=False).decode()}"
        if address.startswith("data:") and (
            kind.startswith("text/") or kind.endswith(_TEXT_MIME_ENDINGS)
        ):
            content = _data_url_text(address)
        return Part(part_id, "file", content, name=label(name), mime=kind, url=address)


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
