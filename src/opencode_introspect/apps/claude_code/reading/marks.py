"""Work out what only a whole session tells of its messages: undone, copied, gone, or repeated."""

from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect.apps.claude_code.reading.notes import ANOTHER_SESSION, MessageNote, Notes
from opencode_introspect.apps.claude_code.reading.tree import Tree
from opencode_introspect.model.records import Copy


class Marks(NamedTuple):
    """Each field but `notes` and `repeats` has the ids of some messages."""

    #: Each message once, in order.
    notes: list[MessageNote]
    #: The name of a pack and the id of a message in it, if another pack has a better copy.
    repeats: set[tuple[str, str]]
    reverted: set[str]
    copied: set[str]
    gone: set[str]
    elsewhere: set[str]
    #: The messages that follow a missing entry.
    after_gap: set[str]


def mark(all_notes: Sequence[Notes], copies: Sequence[Copy], *, owner_id: str) -> Marks:
    """`owner_id` is the `sessionId` that the session's own entries have."""
    notes, repeats = _without_repeats(all_notes)
    gone, elsewhere = _missing_here(notes, copies)
    tree = Tree(all_notes, without={note.entry for note in notes if note.id in elsewhere})
    here = [note for note in notes if note.id not in elsewhere]
    last = next((note.entry for note in reversed(here) if note.role != "other"), None)
    # A prompt that the file has lost was not undone, although nothing leads to it any more.
    prompts = {note.entry for note in here if note.role == "prompt" and note.id not in gone}
    rewound = tree.rewound(tree.live_end(last), prompts)
    copied = _copied(notes, owner_id)
    return Marks(
        notes=notes,
        repeats=repeats,
        reverted={note.id for note in here if note.entry in rewound},
        copied=copied,
        gone=gone,
        elsewhere=elsewhere,
        after_gap=_after_gaps(notes, tree),
    )


def _without_repeats(all_notes: Sequence[Notes]) -> tuple[list[MessageNote], set[tuple[str, str]]]:
    """Keep the most complete copy of each message, with the holders of all its copies."""
    best: dict[str, tuple[str, MessageNote]] = {}
    repeats = set()
    for notes in all_notes:
        for note in map(MessageNote._make, notes["messages"]):
            pack = notes["name"]
            if note.id in best:
                other_pack, other = best[note.id]
                now, ever = ([*a, *b] for a, b in zip(note.holders, other.holders, strict=True))
                if note.weight <= other.weight:
                    pack, other_pack, note = other_pack, pack, other
                if other_pack != pack:
                    repeats.add((other_pack, note.id))
                note = note._replace(holders=(now, ever))
            best[note.id] = pack, note
    return [note for _, note in best.values()], repeats


def _missing_here(notes: list[MessageNote], copies: Sequence[Copy]) -> tuple[set[str], set[str]]:
    """Return the messages that this machine's files have lost, and those that they never had."""
    own = {copy.source for copy in copies if not copy.elsewhere}
    present = {copy.source for copy in copies if not (copy.elsewhere or copy.vanished)}
    gone, elsewhere = set(), set()
    for note in notes if own else ():
        now, ever = note.holders
        if ever and own.isdisjoint(ever):
            elsewhere.add(note.id)
        elif ever and (present or own).isdisjoint(now):
            gone.add(note.id)
    return gone, elsewhere


def _copied(notes: list[MessageNote], owner_id: str) -> set[str]:
    """Return the messages at a fork's start, which it copied from another session.

    Versions mark only some entries of a copied turn. So the whole turn counts as copied.
    """
    owners = {note.owner for note in notes}
    if owners.isdisjoint((owner_id, ANOTHER_SESSION)):  # The user has renamed the file.
        return set()
    count, is_copying = 0, False
    for position, note in enumerate(notes, 1):
        if note.owner not in (owner_id, None):
            count, is_copying = position, True
        elif note.role != "reply":
            is_copying = is_copying and note.role == "other" and _reply_follows(notes, position)
        elif is_copying:
            count = position
        else:
            break
    return {note.id for note in notes[:count]}


def _reply_follows(notes: list[MessageNote], position: int) -> bool:
    """Tell whether a reply comes before the next prompt."""
    later = (notes[index].role for index in range(position, len(notes)))
    return next((role for role in later if role != "other"), None) == "reply"


def _after_gaps(notes: list[MessageNote], tree: Tree) -> set[str]:
    """Return the first message after each missing entry. A missing start is no gap."""
    if not tree.orphans:
        return set()
    orphans, by_entry = set(tree.orphans), {note.entry: note for note in reversed(notes)}
    marked, has_started, is_after_gap = set(), False, False
    for uuid in tree.parents:
        is_after_gap = is_after_gap or (has_started and uuid in orphans)
        if note := by_entry.get(uuid):
            if is_after_gap:
                marked.add(note.id)
            has_started, is_after_gap = True, False
    return marked
