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
        self.orphans: list[str] = []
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
                    self.orphans.append(uuid)
                elif parent is not None and parent not in named:
                    if parent != PREVIOUS:
                        self.orphans.append(uuid)
                    parent = previous
                self.parents[uuid], previous = parent, uuid
        last = next((n for n in reversed(all_notes) if n["leaf"] or n["messages"]), None)
        self._named_leaf: tuple[str, bool] | None = last["leaf"] if last else None
        self._without = without

    def live_end(self, last_message: str | None) -> str | None:
        """Return the entry from which Claude Code would go on. `last_message` is the fallback."""
        if not self._named_leaf or self._named_leaf[0] not in self.parents:
            return last_message
        leaf, is_exact = self._named_leaf
        if leaf in self._without:
            return last_message
        descendants = {leaf}
        for uuid, parent in () if is_exact else self.parents.items():
            if parent in descendants and uuid not in self._without:
                descendants.add(uuid)
                leaf = uuid
        return leaf

    def path_to(self, end: str | None) -> set[str]:
        """Return an entry and all its ancestors."""
        path: set[str] = set()
        while end and end not in path:
            path.add(end)
            end = self.parents.get(end)
        return path

    def rewound(self, end: str | None, prompts: Collection[str]) -> set[str]:
        """Return the entries at and below each prompt that does not lead to `end`.

        Parallel calls and progress reports make side branches too, but those have no prompt.
        """
        live = self.path_to(end)
        rewound: set[str] = set()
        for uuid, parent in self.parents.items() if end else ():
            if uuid not in live and (uuid in prompts or parent in rewound):
                rewound.add(uuid)
        return rewound
