"""The files of a mirror as one round sees them: which there are, and which are intact."""

import io
import os
from collections.abc import Sequence

from opencode_introspect.archive.store import now
from opencode_introspect.errors import StorageError
from opencode_introspect.mirror import file_format
from opencode_introspect.mirror.file_format import (
    FORMAT,
    LISTING,
    NAME,
    PACKS,
    BadFileError,
    DamagedFileError,
    MachineListing,
    MirrorPart,
    OtherFormatError,
)
from opencode_introspect.mirror.folder import MirrorFolder
from opencode_introspect.mirror.state import FileState, MirrorState, PartPlace
from opencode_introspect.model.times import DAY_MILLIS
from opencode_introspect.support.folders import tilde

# A disk can damage a file without changing its stamp. So each round also reads a few of this
# machine's files that it has not read for a month.
_CHECK_AFTER_MILLISECONDS = 30 * DAY_MILLIS
_CHECKS_IN_A_ROUND = 8


def is_duplicate(name: str) -> bool:
    """Return whether a sync tool made this name, as for a "conflicted copy"."""
    return NAME.sub("", name, count=1) not in (PACKS, LISTING)


def serial_of(name: str) -> int:
    return int(name.partition("-")[0])


class MirrorFiles:
    """Reads and writes a mirror's files, and keeps the state in step with them."""

    def __init__(self, folder: MirrorFolder, state: MirrorState, own_id: str) -> None:
        self.folder, self.state, self.own_id = folder, state, own_id
        #: The names in each machine's folder.
        self.names: dict[str, set[str]] = {}
        self.listings: dict[str, MachineListing] = {}
        #: What is wrong with a file, by its machine and name.
        self.faults: dict[tuple[str, str], str] = {}
        #: Other machines' files that waiting will not make sound.
        self.damaged: set[str] = set()
        self.bytes_written = 0
        self._serial = 0

    def scan(self, *, deep: bool) -> None:
        """Read the header of each new file. With `deep`, check every byte of every file."""
        state = self.state
        with state.db.writing():
            machine_ids = self.folder.machine_ids()
            for (machine_id,) in state.db.rows("SELECT DISTINCT machine FROM files"):
                if machine_id not in machine_ids:
                    state.remove_machine(machine_id)
            for machine_id in machine_ids:
                try:
                    self.names[machine_id] = set(self.folder.file_names(machine_id))
                except OSError as error:
                    if machine_id == self.own_id:
                        raise
                    self.names[machine_id] = set()
                    self.faults[machine_id, ""] = f"cannot be read ({error.strerror})"
                self._scan_machine(machine_id, deep=deep)
        self.listings = state.listings()
        for machine_id, listing in self.listings.items():
            for name in set(listing["files"]) - self.names[machine_id]:
                self.faults[machine_id, name] = (
                    "is missing" if machine_id == self.own_id else "has not arrived yet"
                )

    def _scan_machine(self, machine_id: str, *, deep: bool) -> None:
        known, is_own = self.state.files(machine_id), machine_id == self.own_id
        for name in known.keys() - self.names[machine_id]:
            if is_own:
                self.state.send_again(self.state.sessions_in(machine_id, name))
            self.state.remove_file(machine_id, name)
        long_ago = now() - _CHECK_AFTER_MILLISECONDS
        due = [name for name, file in known.items() if is_own and file.checked < long_ago]
        for name in sorted(self.names[machine_id]):
            earlier = known.get(name)
            if (
                deep
                or earlier is None
                or earlier.fault
                or name in due[:_CHECKS_IN_A_ROUND]
                or (is_own and earlier.stamp != self.folder.stamp(machine_id, name))
            ):
                self._scan_file(machine_id, name, earlier, in_full=deep or is_own)

    def _scan_file(
        self, machine_id: str, name: str, earlier: FileState | None, *, in_full: bool
    ) -> None:
        stamp, header, first_offset, fault = self.folder.stamp(machine_id, name), None, 0, None
        try:
            with self.folder.reading(machine_id, name) as file:
                found = file_format.read_header(file)
                if found["machine"] != machine_id:
                    raise BadFileError("belongs to another machine's folder")
                header, first_offset = found, file.tell()
                size = first_offset + sum(entry["size"] for entry in header["parts"])
                if file.seek(0, os.SEEK_END) != size:
                    raise DamagedFileError
            must_verify = in_full or (earlier is not None and earlier.fault)
            if must_verify and not self.folder.is_intact(machine_id, name):
                raise DamagedFileError
        except BadFileError as error:
            if isinstance(error, OtherFormatError):
                self._refuse_newer_format(machine_id, name, error.number)
            fault = error
        is_as_before = earlier is not None and earlier.stamp == stamp and bool(earlier.fault)
        if not (fault and is_as_before):
            self.state.add_file(machine_id, name, stamp, header, first_offset)
        if fault:
            # A file that is still being delivered changes from one round to the next.
            self._note_fault(machine_id, name, fault, is_lasting=is_as_before)
        elif machine_id == self.own_id and (earlier is None or earlier.fault):
            # Its parts may have been replaced, unchecked, while it was away.
            self.state.read_again(self.state.sessions_in(machine_id, name))

    def _refuse_newer_format(self, machine_id: str, name: str, number: int) -> None:
        if number > FORMAT and self.folder.is_intact(machine_id, name):
            raise StorageError(
                f"A newer release of ocin wrote {tilde(self.folder.path_of(machine_id, name))} "
                f"(mirror format {number}; this release reads up to {FORMAT}). The mirror "
                "was not changed. Upgrade ocin."
            )

    def _note_fault(
        self, machine_id: str, name: str, error: BadFileError, *, is_lasting: bool
    ) -> None:
        self.faults[machine_id, name] = str(error)
        self.state.set_fault(machine_id, name, str(error))
        if machine_id == self.own_id:
            self.state.send_again(self.state.sessions_in(machine_id, name))
        elif is_lasting and isinstance(error, DamagedFileError) and not is_duplicate(name):
            self.damaged.add(name)

    def is_complete(self, machine_id: str) -> bool:
        """Return whether all that a machine wrote in its last known round is here and sound."""
        return machine_id in self.listings and all(m != machine_id for m, _ in self.faults)

    def is_sound(self, place: PartPlace) -> bool:
        return (place.machine, place.file) not in self.faults

    def read(self, place: PartPlace) -> MirrorPart | None:
        """Read and verify a part. If that fails, note the fault and return None."""
        size = place.entry["size"]
        try:
            with self.folder.reading(place.machine, place.file) as file:
                is_there = file.seek(0, os.SEEK_END) >= place.offset + size
                file.seek(place.offset)
                data = file.read(size if is_there else 0)
            if file_format.checksum(data) != place.entry["checksum"]:
                raise DamagedFileError
        except BadFileError as error:
            self.reject(place, error)
            return None
        return MirrorPart(place.entry, data)

    def reject(self, place: PartPlace, error: BadFileError) -> None:
        """Note that a part cannot be used."""
        if self.is_sound(place):
            self._note_fault(place.machine, place.file, error, is_lasting=True)

    def has_clone(self) -> bool:
        """Return whether another home has written under this machine's id since its last round.

        A half-delivered file counts too: this archive could not write it again.
        """
        last = self.state.last_serial(self.own_id)
        return bool(last) and any(serial_of(n) > last for n in self.names.get(self.own_id, ()))

    def serial(self) -> int:
        """Return the number of this round's files. It is stored before any of them is written."""
        if not self._serial:
            sql = "SELECT coalesce(max(serial), 0) FROM parts WHERE machine = ?"
            sound = [n for n, file in self.state.files(self.own_id).items() if not file.fault]
            used = [self.state.db.value(sql, (self.own_id,)), *map(serial_of, sound)]
            self._serial = max(now(), 1 + max(self.state.last_serial(self.own_id), *used))
            self.state.set_last_serial(self.own_id, self._serial)
        return self._serial

    def next_serial(self) -> None:
        """Give the files and the new parts that follow a higher serial than any so far."""
        self._serial = 0

    def write(self, parts: Sequence[MirrorPart], listing: MachineListing | None = None) -> str:
        """Write a file of this machine, and return its name."""
        content = file_format.encode(self.own_id, parts, listing)
        ending = LISTING if listing else PACKS
        name = self.folder.write(self.own_id, content, serial=self.serial(), ending=ending)
        self.bytes_written += len(content)
        self.names.setdefault(self.own_id, set()).add(name)
        file = io.BytesIO(content)
        header = file_format.read_header(file)
        with self.state.db.writing():
            stamp = self.folder.stamp(self.own_id, name)
            self.state.add_file(self.own_id, name, stamp, header, file.tell())
            for part in parts:
                if part.entry["serial"] == self._serial:  # Otherwise it is only moved here.
                    self.state.set_merged(self.own_id, part.entry)
        return name

    def remove(self, names: Sequence[str]) -> None:
        """Delete files of this machine."""
        self.folder.flush(self.own_id)
        with self.state.db.writing():
            for name in names:
                self.folder.remove(self.own_id, name)
                self.state.remove_file(self.own_id, name)
                self.names[self.own_id].discard(name)


class PartWriter:
    """Collects parts, and writes a file whenever there are enough of them."""

    def __init__(self, files: MirrorFiles, file_bytes: int) -> None:
        self._files, self._file_bytes = files, file_bytes
        self._parts: list[MirrorPart] = []
        self._size = 0

    def add(self, part: MirrorPart) -> None:
        if self._size + len(part.data) > self._file_bytes:
            self.flush()
        self._parts.append(part)
        self._size += len(part.data)

    def flush(self) -> None:
        if self._parts:
            self._files.write(self._parts)
        self._parts, self._size = [], 0
