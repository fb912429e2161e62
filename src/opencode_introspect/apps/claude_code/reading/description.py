"""Describe a session: its title, folder, times and state."""

from collections.abc import Sequence

from opencode_introspect.apps.claude_code import NAME, kinds
from opencode_introspect.apps.claude_code.reading import api_errors, titles
from opencode_introspect.apps.claude_code.reading.marks import Flags, Marks
from opencode_introspect.apps.claude_code.reading.notes import Notes
from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.apps.claude_code.worktrees import main_worktree
from opencode_introspect.model.names import short_id
from opencode_introspect.model.records import HEAD, Record, Stored
from opencode_introspect.model.session import Session
from opencode_introspect.model.times import datetime_or_epoch
from opencode_introspect.support.json_values import Json, label, parsed


def place_of(head: Stored) -> Record | None:
    """Return the record that says where the session's transcript is, or last was."""
    here = {copy.source for copy in head.copies if not (copy.vanished or copy.elsewhere)}
    places = [record for record in head.records if record.kind == kinds.PLACE]
    return max(
        places,
        key=lambda place: (not place.vanished, place.source in here, place.vanished),
        default=None,
    )


def parent_of(head: Stored) -> str | None:
    place = place_of(head)
    return label(place.columns.get("parent")) if place else None


def describe(head: Stored, all_notes: Sequence[Notes], marks: Marks) -> Session:
    fields: dict[str, str] = {}
    for notes in all_notes:
        fields |= notes["fields"]
    about = _descriptions(head)
    place = place_of(head)
    present = [copy for copy in head.copies if not copy.vanished]
    unmarked = Flags()
    own = [note for note in marks.notes if not marks.flags.get(note.id, unmarked).copied]
    own = own or marks.notes[-1:]
    helper_time = int(fields.get("helperTime", 0))
    directory = _directory(all_notes, fields, place)
    team_member = None if parent_of(head) else fields.get("teamMember")
    return Session(
        id=head.id,
        title=_title(head, all_notes, fields, about, is_fork=len(own) < len(marks.notes)),
        directory=directory,
        worktree_of=main_worktree(directory),
        parent_id=parent_of(head),
        created=datetime_or_epoch(min((n.created for n in own if n.created), default=helper_time)),
        updated=datetime_or_epoch(max((n.last_written for n in own), default=helper_time)),
        state="live" if any(not copy.elsewhere for copy in present) else "gone",
        short_id=short_id(head.id),
        slug=None if parent_of(head) else fields.get("slug"),
        agent=label(about.get("agentType") or about.get("subagent_type") or team_member),
        version=next(filter(None, (n["fields"].get("version") for n in all_notes)), None),
        resumable=bool(
            marks.notes
            and place
            and place.columns.get("in_root")
            and not place.columns.get("parent")
            and any(not copy.imported for copy in present)
        ),
        app=NAME,
        is_empty=not marks.notes,
    )


def _descriptions(head: Stored) -> Json:
    """Combine the small files that describe the session."""
    about: Json = {}
    for record in sorted(head.records, key=lambda record: not record.superseded):
        if record.group == HEAD and record.kind in (kinds.FILE, kinds.TASK):
            about |= parsed(record.body) or {}
    return about


def _title(
    head: Stored, all_notes: Sequence[Notes], fields: dict[str, str], about: Json, *, is_fork: bool
) -> str:
    first = [notes["first_prompt"] for notes in all_notes]
    last = titles.of_last_prompt(fields.get("lastPrompt", ""))
    return (
        fields.get("customTitle")
        or label(about.get("customTitle") or about.get("description"))
        or fields.get("aiTitle")
        or fields.get("agentName")
        or _summary(head, all_notes)
        # A fork starts as its original does.
        or titles.first_telling([last, *first] if is_fork else [*first, last])
        or "(no prompt)"
    )


def _summary(head: Stored, all_notes: Sequence[Notes]) -> str | None:
    """Return the title that an old version gave to the latest of the session's entries."""
    by_leaf: dict[str, str | None] = {}
    for record in head.records:
        if record.kind == kinds.SUMMARY:
            by_leaf[record.key] = label((parsed(record.body) or {}).get("summary"))
    for notes in all_notes:
        by_leaf |= notes["summaries"]
    # When the call for a title failed, its error was stored as the title.
    by_leaf = {leaf: t for leaf, t in by_leaf.items() if t and not api_errors.is_error_text(t)}
    uuids = (uuid for notes in reversed(all_notes) for uuid in reversed(notes["uuids"]))
    return next((by_leaf[uuid] for uuid in uuids if uuid in by_leaf), None) if by_leaf else None


def _directory(all_notes: Sequence[Notes], fields: dict[str, str], place: Record | None) -> str:
    """Return the folder under which Claude Code files the session, or else its first one."""
    directories = [directory for notes in all_notes for directory in notes["directories"]]
    directories = [fields.get("relocatedCwd", ""), *directories, fields.get("helperCwd", "")]
    directories = list(filter(None, directories))
    if place and len(directories) > 1:
        project_folder = place.key.split("/")[1]
        for directory in directories:
            if layout.project_folder_name(directory) == project_folder:
                return directory
    return next(iter(directories), "")
