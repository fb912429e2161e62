"""Tell the user what a round has left in the mirror: bad files, and other machines' copies."""

from collections.abc import Collection, Iterator

from opencode_introspect.mirror.files import MirrorFiles
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.words import count

_MAX_NAMED_FILES = 10


class Notices:
    """Describes a mirror at the end of a round."""

    def __init__(self, files: MirrorFiles, machine_names: dict[str, str]) -> None:
        self._files, self._folder = files, files.folder
        self._machine_names = machine_names

    def other_machines(self) -> tuple[str, ...]:
        return tuple(sorted(map(self._name_of, self._files.names.keys() - {self._files.own_id})))

    def waiting_files(self) -> tuple[str, ...]:
        """List the paths of the files that the next round tries again."""
        faulty = sorted(self._files.faults)
        return tuple(self._folder.path_of(*key) for key in faulty if self._remains(*key))

    def warnings(self, duplicates: list[tuple[str, str]], unfinished: set[str]) -> Iterator[str]:
        """Name each fault. `duplicates` has the machine and the name of each doubled file."""
        faults = dict.fromkeys(duplicates, "is a second copy of a file") | self._files.faults
        for key, fault in sorted(faults.items())[:_MAX_NAMED_FILES]:
            yield f"{tilde(self._folder.path_of(*key))} {fault}. {self._outcome(*key)}"
        if (more := len(faults) - _MAX_NAMED_FILES) > 0:
            yield f"{count(more, 'more file')} in the mirror had such faults."
        for path in self._folder.doubled_folders():
            yield (
                f"{tilde(path)} is a second copy of a machine's folder, and is not read. Move its "
                "files into the folder that has only the machine's id as its name, and delete it."
            )
        if unfinished:
            yield (
                f"{count(len(unfinished), 'session')} could not be written to the mirror yet. "
                "The next round tries again."
            )

    def copies_of(self, session_ids: Collection[str]) -> list[str]:
        """Describe who may still hold some forgotten sessions."""
        files, where = self._files, tilde(self._folder.path)
        holders = {m for session_id in session_ids for m, _ in files.state.holders(session_id)}
        copies = []
        for machine_id in files.names.keys() - {files.own_id}:
            listing, name = files.listings.get(machine_id), self._name_of(machine_id)
            if machine_id in holders:
                copies.append(f"the files of the machine {name} in the mirror {where}")
            if not (listing and listing["forgotten"].keys() >= set(session_ids)):
                copies.append(f"the archive of the machine {name}")
        for machine_id, name in files.faults:
            if machine_id == files.own_id and self._remains(machine_id, name):
                copies.append(f"{tilde(self._folder.path_of(machine_id, name))}, which is damaged")
        copies += map(tilde, self._folder.doubled_folders())
        return sorted(copies)

    def _outcome(self, machine_id: str, name: str) -> str:
        """Say what becomes of a faulty file."""
        if not self._remains(machine_id, name):
            return "This machine's files were written again from its archive."
        if machine_id == self._files.own_id:
            return (
                "It stays until the archive is proven to hold all of it. If it will never be "
                "readable again, you can delete it."
            )
        owner = self._name_of(machine_id)
        if (machine_id, name) not in self._files.faults:
            return f"The machine {owner} will remove it."
        return (
            "The next round tries it again. If it is lost, `ocin mirror` on the machine "
            f"{owner} writes it again."
        )

    def _remains(self, machine_id: str, name: str) -> bool:
        """Return whether a file's fault is still there. This machine replaces its own files."""
        return machine_id != self._files.own_id or name in self._files.names[machine_id]

    def _name_of(self, machine_id: str) -> str:
        return self._machine_names.get(machine_id) or machine_id
