"""Which archived sessions were never in this machine's app, and where they are from."""

from collections import Counter
from collections.abc import Iterable

from opencode_introspect.archive.store import Archive
from opencode_introspect.model.records import is_salvaged
from opencode_introspect.recovery.phrases import count_sessions
from opencode_introspect.support.folders import tilde

_MAX_NAMED = 3


class Origins:
    """Where the sessions of one app come from, for those that are not from this machine."""

    def __init__(self, archive: Archive | None, app: str) -> None:
        #: The machine's name, or else the path, for each source that is not of this machine.
        self.foreign_sources: dict[str, str] = {}
        #: The sessions that only such sources have, each with one of them.
        self.foreign_sessions: dict[str, str] = {}
        self._machines: dict[str, str] = {}
        if archive is None:
            return
        own_id, names = archive.machines.own().id, archive.machines.names()
        for source, state in archive.sources().items():
            if state.imported and state.machine != own_id:
                if name := names.get(state.machine):
                    self._machines[source] = name
                    self.foreign_sources[source] = f"the machine {name}"
                elif is_salvaged(source):
                    self.foreign_sources[source] = "a salvaged file"
                else:
                    self.foreign_sources[source] = "a backup" if state.machine else tilde(source)
        copies = archive.every_copy(app)
        local_ids = {
            session_id for session_id, source, *_ in copies if source not in self.foreign_sources
        }
        for session_id, source, *_ in copies:
            is_better = session_id not in self.foreign_sessions or source in self._machines
            if session_id not in local_ids and is_better:
                self.foreign_sessions[session_id] = source

    def describe(self, session_ids: Iterable[str]) -> str:
        """Say where sessions are from, as in "3 sessions from the machine laptop"."""
        ids = list(session_ids)
        counts = Counter(self.foreign_sources[self.foreign_sessions[id_]] for id_ in ids)
        if len(counts) == 1:
            return f"{count_sessions(ids)} from {next(iter(counts))}"
        origins = [origin for origin, _ in counts.most_common(_MAX_NAMED)]
        if len(counts) > _MAX_NAMED:
            origins.append(f"{len(counts) - _MAX_NAMED:,} more")
        return f"{count_sessions(ids)} from {', '.join(origins[:-1])} and {origins[-1]}"

    def machine_of(self, session_ids: Iterable[str]) -> str | None:
        """Return the machine's name if all these sessions are from one machine."""
        names = {self._machines.get(self.foreign_sessions[id_]) for id_ in session_ids}
        return names.pop() if len(names) == 1 else None
