"""Follow the links between a transcript's entries, to find what the user rewound."""

from collections.abc import Collection, Sequence

from opencode_introspect.apps.claude_code.reading.notes import PREVIOUS, Notes


class Tree:
    """The entries of a whole transcript, each known by its `uuid`."""

    def __init__(self, all_notes: Sequence[Notes], *, without: Collection[str] = ()) -> None:
        """The entries `without` are not candidates for the live end."""
        #: In the order of the file. An entry whose parent is missing follows the entry before it.
        self.parents: dict[str, str | None] = {}
        #: The entries whose parent is missing. Claude Code sends the model nothing before them.
        self.orphans: set[str] = set()
        self._without = without
        self._link(all_notes)
        last = next((n for n in reversed(all_notes) if n["leaf"] or n["messages"]), None)
        self._named_leaf: tuple[str, bool] | None = last["leaf"] if last else None

    def _link(self, all_notes: Sequence[Notes]) -> None:
        named: dict[str, str | None] = {}
        for notes in reversed(all_notes):  # The first copy of an entry counts.
            named.update(zip(notes["uuids"], notes["parents"], strict=True))
        # A repair bridges a gap with a stub. What was there is still lost.
        stubs = {uuid for notes in all_notes for uuid in notes["repaired_parents"]} - named.keys()
        for notes in all_notes:
            named.update(notes["repaired_parents"])
        previous = None
        for notes in all_notes:
            for uuid in (*notes["uuids"], *notes["repaired_parents"]):
                if uuid in self.parents:
                    continue
                parent = named[uuid]
                if parent in stubs:
                    self.orphans.add(uuid)
                elif parent == PREVIOUS:
                    parent = previous
                elif parent is not None and parent not in named:
                    self.orphans.add(uuid)
                    parent = previous
                elif parent not in self.parents and self._leads_to(uuid, parent, named):
                    parent = previous  # A compaction can name a line that it writes below itself.
                self.parents[uuid], previous = parent, uuid

    def _leads_to(self, goal: str, start: str | None, named: dict[str, str | None]) -> bool:
        """Tell whether the entries that are not yet linked lead up from `start` to `goal`."""
        seen = set()
        uuid = start
        while uuid and uuid != goal and uuid not in self.parents and uuid not in seen:
            seen.add(uuid)
            uuid = named.get(uuid)
        return uuid == goal

    def live_end(self, last_message: str | None) -> str | None:
        """Return the entry from which Claude Code would go on. `last_message` is the fallback."""
        if self._named_leaf is None:
            return last_message
        leaf, is_exact = self._named_leaf
        if leaf not in self.parents or leaf in self._without:
            return last_message
        if is_exact:
            return leaf
        descendants = {leaf}
        for uuid, parent in self.parents.items():
            if parent in descendants and uuid not in self._without:
                descendants.add(uuid)
                leaf = uuid
        return leaf

    def path_to(self, *ends: str | None) -> set[str]:
        """Return some entries and all their ancestors."""
        path: set[str] = set()
        for end in ends:
            uuid = end
            while uuid and uuid not in path:
                path.add(uuid)
                uuid = self.parents.get(uuid)
        return path

    def rewound(self, live: Collection[str], prompts: Collection[str]) -> set[str]:
        """Return the entries at and below each prompt that is not `live`.

        Parallel calls and progress reports make side branches too, but those have no prompt.
        """
        rewound: set[str] = set()
        if not live:
            return rewound
        for uuid, parent in self.parents.items():
            if uuid not in live and (uuid in prompts or parent in rewound):
                rewound.add(uuid)
        return rewound
