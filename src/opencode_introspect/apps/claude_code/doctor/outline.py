"""Read a transcript's links as Claude Code does when it resumes, without keeping its text."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from opencode_introspect.apps.claude_code.reading.api_errors import is_error_line
from opencode_introspect.apps.claude_code.reading.usage import is_synthetic
from opencode_introspect.archive.versions import REPAIR_FIELD
from opencode_introspect.support.json_values import Json, label, obj, objects, parsed

# These lines are most of a transcript's bytes, and have no links.
_REQUEST_LOG = b'{"type":"api-request'
#: These versions skip a `progress` record, as if it were missing.
_BEFORE_PROGRESS = ("1.", "2.0.")


class Link(NamedTuple):
    """A record of the conversation's tree."""

    uuid: str
    parent: str | None
    type: str
    timestamp: str
    #: The id of the model's reply that it is part of.
    reply: str | None
    is_result: bool
    is_error: bool
    is_sidechain: bool
    #: Where its line starts in the file.
    offset: int

    @property
    def is_message(self) -> bool:
        return self.type in ("user", "assistant")


class Outline:
    """The links of a transcript, and the few other facts that decide how it is found."""

    def __init__(self, lines: Iterable[bytes]) -> None:
        #: In the file's order. Of two lines with one `uuid`, the later gives the value.
        self.links: dict[str, Link] = {}
        #: Each folder that the session worked in, in the order of first use.
        self.folders: dict[str, None] = {}
        #: The folder that it was last moved to.
        self.relocated: str | None = None
        self.entrypoint: str | None = None
        #: The version of Claude Code that added the last record.
        self.version = ""
        #: The latest `last-prompt` record, which says where Claude Code resumes.
        self.marker: Json = {}
        #: The records that only a repair wrote.
        self.stubs: set[str] = set()
        #: The offset of the last record that a repair changed.
        self.last_repair = -1
        self.prompts = self.parts = 0
        offset = 0
        for line in lines:
            if not line.startswith(_REQUEST_LOG) and (record := parsed(line)):
                self._add(record, offset)
            offset += len(line)

    def _add(self, record: Json, offset: int) -> None:
        kind, uuid = label(record.get("type")) or "", label(record.get("uuid"))
        if kind == "last-prompt" and record.get("leafUuid"):
            self.marker = record
        elif kind == "relocated":
            self.relocated = label(record.get("relocatedCwd"))
        if not uuid:
            return
        message = obj(record.get("message"))
        if REPAIR_FIELD in record:
            if uuid in self.links:
                self.last_repair = offset
            elif not message:
                self.stubs.add(uuid)
        types = [block.get("type") for block in objects(message.get("content"))] or ["text"]
        if message and uuid not in self.links:
            self.marker.pop("explicit", None)  # The conversation went on after the rewind.
            self.parts += len(types) - types.count("tool_result")
            self.prompts += kind == "user" and "tool_result" not in types
        if REPAIR_FIELD not in record:
            self.version = label(record.get("version")) or self.version
        if folder := label(record.get("cwd")):
            self.folders[folder] = None
        self.entrypoint = self.entrypoint or label(record.get("entrypoint"))
        is_reply = kind == "assistant" and not is_synthetic(record)
        self.links[uuid] = Link(
            uuid=uuid,
            parent=label(record.get("parentUuid")),
            type=kind,
            timestamp=label(record.get("timestamp")) or "",
            reply=(label(message.get("id")) or uuid) if is_reply else None,
            is_result="tool_result" in types,
            is_error=is_error_line(record),
            is_sidechain=record.get("isSidechain") is True,
            offset=offset,
        )
        if kind == "system" and record.get("subtype") == "compact_boundary":
            self.marker = {}  # What it names is no longer the end of the conversation.

    @cached_property
    def main(self) -> list[Link]:
        """The records outside subagents, in the file's order."""
        return [
            link
            for link in self.links.values()
            if not link.is_sidechain and link.uuid not in self.stubs
        ]

    @cached_property
    def newest(self) -> Link | None:
        """The last message in the file."""
        return next((link for link in reversed(self.main) if link.is_message), None)

    @cached_property
    def live_end(self) -> Link | None:
        """The record at which Claude Code resumes."""
        named = self.links.get(label(self.marker.get("leafUuid")) or "")
        if named is None:
            return next((link for link in reversed(self.main) if link.type != "progress"), None)
        if self.marker.get("explicit"):
            return named
        children = defaultdict(list)
        for link in self.links.values():
            children[link.parent].append(link.uuid)
        below, waiting = set(), [named.uuid]
        while waiting:
            if (uuid := waiting.pop()) not in below:
                below.add(uuid)
                waiting += children[uuid]
        return next((link for link in reversed(self.main) if link.uuid in below), named)

    def chain(self, end: Link | None) -> list[Link]:
        """Walk up from a record to a root, a compaction or a gap. The oldest comes first."""
        found: dict[str, Link] = {}
        while end and end.uuid not in found:
            found[end.uuid] = end
            end = self.links.get(end.parent or "")
        return list(reversed(found.values()))

    def history(self, end: Link | None) -> list[Link]:
        """List the records that the model gets: a chain, with the rest of its parallel calls."""
        chain = self.chain(end)
        included = {link.uuid for link in chain}
        replies = {link.reply for link in chain if link.reply}
        calls = {link.uuid for link in self.main if link.reply in replies}
        return _parents_first(
            link
            for link in self.main
            if link.uuid in included
            or link.uuid in calls
            or (link.is_result and link.parent in calls)
        )

    @cached_property
    def is_stale(self) -> bool:
        """Whether Claude Code resumes at an older record, although the user did not rewind."""
        end, newest = self.live_end, self.newest
        if not (end and newest) or newest.timestamp <= end.timestamp:
            return False
        return not self.marker.get("explicit") and newest not in self.history(end)

    @property
    def true_end(self) -> Link | None:
        """The record at which Claude Code should resume."""
        return self.newest if self.is_stale else self.live_end

    @cached_property
    def gaps(self) -> dict[str, Link | None]:
        """Map each missing parent on the way to the start to the record that came before it.

        The value is None if the file has nothing earlier.
        """
        gaps: dict[str, Link | None] = {}
        places = {link.uuid: place for place, link in enumerate(self.main)}
        passed: set[str] = set()
        end = self.true_end
        while end:
            chain = self.chain(end)
            passed.update(link.uuid for link in chain)
            missing = chain[0].parent
            if not missing or missing in self.links or missing in gaps:
                break
            earlier = (self.main[n] for n in reversed(range(places.get(chain[0].uuid, 0))))
            end = gaps[missing] = next(
                (
                    link
                    for link in earlier
                    if link.is_message and self._makes_no_cycle(link, passed)
                ),
                None,
            )
        return gaps

    @cached_property
    def breaks(self) -> dict[str, tuple[str | None, str]]:
        """Map each record at which the history ends too early to the parent and time it needs."""
        breaks: dict[str, tuple[str | None, str]] = {
            uuid: (before.uuid, before.timestamp) for uuid, before in self.gaps.items() if before
        }
        if self.version.startswith(_BEFORE_PROGRESS):
            for end in (self.true_end, *self.gaps.values()):
                skipped = (link for link in self.chain(end) if link.type == "progress")
                breaks |= {link.uuid: (link.parent, link.timestamp) for link in skipped}
        return breaks

    def _makes_no_cycle(self, link: Link, passed: set[str]) -> bool:
        """Tell whether a link to this record would make no cycle."""
        return passed.isdisjoint(ancestor.uuid for ancestor in self.chain(link))

    @cached_property
    def unanswered_errors(self) -> list[Link]:
        """The errors since the model's last reply, and since the last repair."""
        errors = []
        for link in reversed(self.chain(self.true_end)):
            if link.reply:
                break
            if link.is_error and link.offset > self.last_repair:
                errors.append(link)
        return errors[::-1]


def _parents_first(links: Iterable[Link]) -> list[Link]:
    """Put each record after its parent. Claude Code can write a result before its call."""
    waiting = {link.uuid: link for link in links}
    ordered: list[Link] = []
    for uuid in list(waiting):
        upwards = []
        link = waiting.pop(uuid, None)
        while link:
            upwards.append(link)
            link = waiting.pop(link.parent or "", None)
        ordered += reversed(upwards)
    return ordered
