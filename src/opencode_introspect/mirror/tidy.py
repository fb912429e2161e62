"""Choose which of this machine's files to delete, and first copy what is still needed from them."""

from collections import Counter, defaultdict
from collections.abc import Collection

from opencode_introspect.archive.store import Archive
from opencode_introspect.mirror.file_format import LISTING, NAME, PartEntry
from opencode_introspect.mirror.files import MirrorFiles, PartWriter, is_duplicate
from opencode_introspect.mirror.folder import NOT_A_FILE

#: Files have about this size, or more if a machine would otherwise need over `_USUAL_FILES`.
_FILE_BYTES = 500_000
_USUAL_FILES = 1500
#: Tidying that can wait stops when the round has written this much.
_ROUND_BYTES = 800_000
#: Replaced parts, as a share of the current ones: when to start removing them, and when to hurry.
_SOME_WASTE, _MUCH_WASTE = 0.15, 0.35
_SOME_SMALL_FILES, _MANY_SMALL_FILES = 50, 500


def file_bytes(total: int) -> int:
    """Return the size to give each file of a machine that has `total` bytes."""
    return max(_FILE_BYTES, total // _USUAL_FILES)


def damaged_but_archived(files: MirrorFiles, archive: Archive) -> set[str]:
    """Name the damaged files of this machine of which the archive holds everything.

    An older archive that was put in place shows no damage. So each file needs evidence of its own.
    """
    if archive.damage.reported():
        return set()
    state, names = files.state, files.names[files.own_id]
    damaged = {name for name in names if (files.own_id, name) in files.faults}
    sound_originals = {_original(name) for name in names - damaged}

    def is_archived(entry: PartEntry) -> bool:
        session_id = entry["session"]
        if archive.is_forgotten(session_id):
            return True
        groups = {group for info in archive.pack_infos(session_id) for group in info.groups()}
        has_shrunk = archive.weight(session_id) < state.written_weight(session_id)
        return groups.issuperset(entry["groups"]) and not has_shrunk

    archived = set()
    for name in damaged:
        entries = state.entries_in(files.own_id, name)
        holds_nothing = files.faults[files.own_id, name] == NOT_A_FILE
        is_spare_copy = _original(name) in sound_originals
        if holds_nothing or is_spare_copy or (entries and all(map(is_archived, entries))):
            archived.add(name)
    return archived


def _original(name: str) -> tuple[str, ...]:
    """Return the serial and the checksum in a name. All copies of a file have the same."""
    found = NAME.match(name)
    return found.groups() if found else ()


class Tidier:
    """Knows which parts in this machine's files are current."""

    def __init__(
        self, files: MirrorFiles, forgotten: Collection[str], unfinished: Collection[str]
    ) -> None:
        """Files with a part of an `unfinished` session stay, unless they have a forgotten one."""
        self._files, own_id = files, files.own_id
        self._sizes: Counter[str] = Counter()
        self._current_sizes: Counter[str] = Counter()
        #: The offsets of the current parts in each file.
        self._current: defaultdict[str, list[int]] = defaultdict(list)
        self._with_forgotten: set[str] = set()
        self._with_unfinished: set[str] = set()
        rows = files.state.db.rows(
            """SELECT file, offset, size, session, pack, chunk, serial FROM parts
            WHERE machine = ?""",
            (own_id,),
        )
        rows.sort(key=lambda row: (row[-1], not is_duplicate(row[0]), row[0]), reverse=True)
        slots = set()
        for name, offset, size, session_id, pack, chunk, _ in rows:
            self._sizes[name] += size
            if session_id in forgotten:
                self._with_forgotten.add(name)
                continue
            if session_id in unfinished:
                self._with_unfinished.add(name)
            is_current = (session_id, pack, chunk) not in slots or session_id in unfinished
            if is_current and (own_id, name) not in files.faults:
                slots.add((session_id, pack, chunk))
                self._current[name].append(offset)
                self._current_sizes[name] += size
        self._file_bytes = file_bytes(self._current_sizes.total())

    def empty_old_files(self, *, asked_for: Collection[str], replaced: set[str]) -> list[str]:
        """Copy the current parts out of the files that should go, and return those files.

        `asked_for` has the files that reached another machine damaged.
        `replaced` has the damaged files of which all has been written again. The others stay.
        """
        files = self._files
        names = {name for name in files.names.get(files.own_id, ()) if not name.endswith(LISTING)}
        faulty = {name for name in names if (files.own_id, name) in files.faults}
        free = names - self._with_unfinished
        chosen = (self._with_forgotten - faulty) | replaced
        chosen |= {
            name
            for name in free - faulty
            if name not in self._current or name in asked_for or is_duplicate(name)
        }
        if files.bytes_written:  # A round with nothing new writes nothing.
            chosen |= self._worth_rewriting(free - faulty - chosen)
        files.next_serial()  # Otherwise a copy could get the name of the file that it replaces.
        output = PartWriter(files, self._file_bytes)
        needless = [name for name in sorted(chosen) if self._copy_current(name, output)]
        output.flush()
        return needless

    def _worth_rewriting(self, names: set[str]) -> set[str]:
        """Choose the files with the most waste, and then the oldest small ones."""
        sizes, current = self._sizes, self._current_sizes
        budget = max(_ROUND_BYTES, self._file_bytes) - self._files.bytes_written
        waste, total = sum(sizes[name] - current[name] for name in names), current.total()
        chosen = set()
        for name in sorted(names, key=lambda name: current[name] / sizes[name]):
            is_affordable = current[name] <= budget
            if waste <= total * (_SOME_WASTE if is_affordable else _MUCH_WASTE):
                break
            chosen.add(name)
            waste -= sizes[name] - current[name]
            budget -= current[name]
        small = sorted(name for name in names - chosen if sizes[name] < self._file_bytes / 3)
        budget = self._file_bytes if len(small) > _MANY_SMALL_FILES else budget
        if len(small) > _SOME_SMALL_FILES and budget >= self._file_bytes:
            room = self._file_bytes
            for name in small:
                if (room := room - current[name]) < 0:
                    break
                chosen.add(name)
        return chosen

    def _copy_current(self, name: str, output: PartWriter) -> bool:
        """Copy a file's current parts, and return whether all could be read."""
        for offset in sorted(self._current.get(name, ())):
            part = self._files.read(self._files.state.place(self._files.own_id, name, offset))
            if part is None:
                return False
            output.add(part)
        return True
