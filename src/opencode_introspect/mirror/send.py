"""Write to the mirror the packs of the archive that this machine's files do not hold yet."""

from opencode_introspect.archive.store import Archive
from opencode_introspect.mirror.file_format import CopyFacts
from opencode_introspect.mirror.files import MirrorFiles, PartWriter
from opencode_introspect.mirror.parts import NotNowError, PartMaker
from opencode_introspect.mirror.state import PartPlace, SentSession
from opencode_introspect.support.reporter import Reporter

# Healing moves a copy's time on by a millisecond. That does not make it a later state.
_SAME_STATE_MILLISECONDS = 10


class Sender:
    """Writes the changed sessions."""

    def __init__(
        self, archive: Archive, files: MirrorFiles, output: PartWriter, reporter: Reporter
    ) -> None:
        self._archive, self._files, self._output, self._reporter = archive, files, output, reporter
        self._state = files.state
        #: The sessions of which something was written.
        self.changed: set[str] = set()
        #: Those that could not be written in full. No file with a part of one may be deleted.
        self.unfinished: set[str] = set()

    def send(self, session_ids: list[str]) -> None:
        known_faults = set(self._files.faults)
        sent_sessions = []
        for done, session_id in enumerate(session_ids):
            self._reporter.progress("Writing the mirror", done, len(session_ids))
            try:
                sent_sessions.append(self._send(session_id))
            except (NotNowError, MemoryError):
                self.unfinished.add(session_id)
        self._output.flush()

        with self._state.db.writing():
            for sent in sent_sessions:
                self._state.set_sent(sent)
            # A file can turn out to be damaged after some of its sessions were found unchanged.
            for machine_id, name in self._files.faults.keys() - known_faults:
                if machine_id == self._files.own_id:
                    lost = self._state.sessions_in(machine_id, name)
                    self._state.send_again(lost)
                    self.unfinished |= lost

    def _send(self, session_id: str) -> SentSession:
        """Write what changed in a session."""
        archive = self._archive
        places = self._state.places(self._files.own_id, session_id)
        with archive.db.reading():
            if (packed := archive.packed(session_id, with_data=False)) is None:
                raise NotNowError
            copies, is_settled = self._copies_to_send(session_id, places)
            infos = {info.number: info for info in archive.pack_infos(session_id)} if copies else {}
        maker = PartMaker(archive, self._files, packed, copies, infos)

        current = self._current_parts(places)
        # Each part carries the states of the copies. If only they changed, one part is enough.
        must_write = _latest_copies(current) != copies
        tokens = {pack.number: pack.token for pack in packed.packs}
        sent_before, versions = self._state.sent_versions(session_id), {}
        for number in sorted(infos.keys() | current.keys()):
            version = f"{tokens.get(number)} {sorted(copies)}"
            if sent_before.get(number) == version and not must_write:
                continue
            for part in maker.new_parts(number, current.get(number, {}), at_least_one=must_write):
                self._output.add(part)
                self.changed.add(session_id)
                must_write = False
            versions[number] = version
        token = packed.token if is_settled else 0
        return SentSession(session_id, token=token, weight=packed.weight, versions=versions)

    def _current_parts(self, places: list[PartPlace]) -> dict[int, dict[int, PartPlace]]:
        """Return the latest sound part of each slot, by pack and then by chunk."""
        current: dict[int, dict[int, PartPlace]] = {}
        for place in filter(self._files.is_sound, places):
            pack, chunk = place.slot
            current.setdefault(pack, {}).setdefault(chunk, place)
        return current

    def _copies_to_send(
        self, session_id: str, places: list[PartPlace]
    ) -> tuple[dict[str, CopyFacts], bool]:
        """Choose this machine's copies, and the others that the mirror would otherwise lack.

        Also return whether the choice is final. It is not while a machine's files are on their way.
        """
        files = self._files
        sent_before = {source for place in places for source in place.entry["copies"]}
        held = self._state.held_by_others(session_id, files.own_id)
        copies, is_settled = {}, True
        for name, state in self._archive.states(session_id).items():
            app, machine_id, *_ = self._archive.source(name)
            if machine_id != files.own_id and name not in sent_before:
                listing = files.listings.get(machine_id)
                is_held = name in held and state.changed <= held[name] + _SAME_STATE_MILLISECONDS
                if is_held or (listing and session_id in listing["forgotten"]):
                    continue
                if machine_id in files.names and not files.is_complete(machine_id):
                    is_settled = False
                    continue
            copies[name] = CopyFacts(
                app=app, machine=machine_id, vanished=state.vanished, changed=state.changed
            )
        return copies, is_settled


def _latest_copies(parts: dict[int, dict[int, PartPlace]]) -> dict[str, CopyFacts] | None:
    """Return the states of the copies as the newest of some parts gives them."""
    entries = [place.entry for chunks in parts.values() for place in chunks.values()]
    return max(entries, key=lambda entry: entry["serial"])["copies"] if entries else None
