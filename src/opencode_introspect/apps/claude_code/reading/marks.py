"""Mark the messages that are undone, copied, gone or repeated. That takes the whole session."""

from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect.apps.claude_code.reading.forks import copied_messages
from opencode_introspect.apps.claude_code.reading.notes import MessageNote, Notes
from opencode_introspect.apps.claude_code.reading.rewritten import find_originals
from opencode_introspect.apps.claude_code.reading.tree import Tree
from opencode_introspect.model.records import Copy

#: The name of a pack, and the id of a message in it.
PackMessage = tuple[str, str]


class Flags(NamedTuple):
    """The marks of one message. The first four are fields of `Message`."""

    reverted: bool = False
    copied: bool = False
    gone: bool = False
    elsewhere: bool = False
    #: It follows a missing entry.
    after_gap: bool = False


class Marks(NamedTuple):
    #: Each message once, in order.
    notes: list[MessageNote]
    #: The copies of messages that are not shown, because another copy is.
    repeats: set[PackMessage]
    #: By the id of the message. One without any mark is left out.
    flags: dict[str, Flags]


def mark(all_notes: Sequence[Notes], copies: Sequence[Copy], *, owner_id: str) -> Marks:
    """Mark a session's messages. `owner_id` is the `sessionId` that its own entries have."""
    notes, pack_of, repeats = _best_copies(all_notes)
    gone, elsewhere = _missing_here(notes, copies)
    apart = elsewhere or _other_continuations(notes, copies)
    here = [note for note in notes if note.id not in apart]
    # Claude Code goes on from what its file has now.
    in_file = [note for note in here if note.id not in gone] or here
    tree = Tree(all_notes, without={n.entry for n in notes} - {n.entry for n in in_file})
    last_said = next((note.entry for note in reversed(in_file) if note.role != "other"), None)
    live = tree.path_to(tree.live_end(last_said))

    # A rewritten message is shown as its original, so the original joins the live path.
    originals = find_originals(notes, live)
    live |= tree.path_to(
        *(originals[note.id].entry for note in notes if note.id in originals and note.entry in live)
    )
    repeats |= {(pack_of[message_id], message_id) for message_id in originals}
    shown = [note for note in notes if note.id not in originals]

    rewound = tree.rewound(live, _undoable_prompts(here, gone, tree))
    reverted = {note.id for note in here if note.entry in rewound}
    opened = next((pack["first_queued"] for pack in all_notes if pack["uuids"]), 0)
    copied = copied_messages(shown, owner_id=owner_id, opened=opened)
    after_gap = _after_gaps(shown, tree)
    flags = {
        message_id: Flags(
            reverted=message_id in reverted,
            copied=message_id in copied,
            gone=message_id in gone,
            elsewhere=message_id in elsewhere,
            after_gap=message_id in after_gap,
        )
        for message_id in reverted | copied | gone | elsewhere | after_gap
    }
    return Marks(shown, repeats, flags)


def _best_copies(
    all_notes: Sequence[Notes],
) -> tuple[list[MessageNote], dict[str, str], set[PackMessage]]:
    """Choose the most complete copy of each message, and give it the holders of all its copies.

    Return the chosen copies, the pack of each by its id, and the other copies.
    """
    best: dict[str, MessageNote] = {}
    pack_of: dict[str, str] = {}
    seen_again: set[PackMessage] = set()
    for pack in all_notes:
        for note in map(MessageNote._make, pack["messages"]):
            earlier = best.get(note.id)
            if earlier is None:
                best[note.id], pack_of[note.id] = note, pack["name"]
                continue
            seen_again |= {(pack_of[note.id], note.id), (pack["name"], note.id)}
            if note.weight > earlier.weight:
                best[note.id], pack_of[note.id] = note, pack["name"]
            best[note.id] = best[note.id]._replace(
                holders=earlier.holders + note.holders,
                past_holders=earlier.past_holders + note.past_holders,
            )
    repeats = {(name, message_id) for name, message_id in seen_again if name != pack_of[message_id]}
    return list(best.values()), pack_of, repeats


def _missing_here(notes: list[MessageNote], copies: Sequence[Copy]) -> tuple[set[str], set[str]]:
    """Return the messages that this machine's files have lost, and those that they never had."""
    gone: set[str] = set()
    elsewhere: set[str] = set()
    own = {copy.source for copy in copies if not copy.elsewhere}
    if not own:
        return gone, elsewhere
    # If the whole session is gone, its messages are judged by the files that it last had.
    present = {copy.source for copy in copies if not (copy.elsewhere or copy.vanished)} or own
    for note in notes:
        if not note.past_holders:
            continue
        if own.isdisjoint(note.past_holders):
            elsewhere.add(note.id)
        elif present.isdisjoint(note.holders):
            gone.add(note.id)
    return gone, elsewhere


def _other_continuations(notes: list[MessageNote], copies: Sequence[Copy]) -> set[str]:
    """For a session that only other machines have, return what the last one to add to it lacks.

    Two machines' continuations look like a rewind, but the user has undone neither.
    """
    if len(copies) < 2 or not all(copy.elsewhere for copy in copies):
        return set()
    last = next((note for note in reversed(notes) if note.role != "other"), None)
    if last is None or not last.past_holders:
        return set()
    holders = set(last.past_holders)
    return {
        note.id for note in notes if note.past_holders and holders.isdisjoint(note.past_holders)
    }


def _undoable_prompts(notes: list[MessageNote], gone: set[str], tree: Tree) -> set[str]:
    """Return the entries of the prompts that count as undone if they are not on the live path.

    The user did not undo a prompt that the file has only lost. So a lost prompt counts only if a
    later one, which is lost too, had taken its place.
    """
    prompts = [note for note in notes if note.role == "prompt"]
    last_lost = {tree.parents.get(note.entry): note.entry for note in prompts if note.id in gone}
    return {note.entry for note in prompts} - set(last_lost.values())


def _after_gaps(notes: list[MessageNote], tree: Tree) -> set[str]:
    """Return the first message after each missing entry. A missing start is no gap."""
    if not tree.orphans:
        return set()
    first_message_of = {note.entry: note.id for note in reversed(notes)}
    marked = set()
    has_started = is_after_gap = False
    for uuid in tree.parents:
        if has_started and uuid in tree.orphans:
            is_after_gap = True
        if uuid in first_message_of:
            if is_after_gap:
                marked.add(first_message_of[uuid])
            has_started, is_after_gap = True, False
    return marked
