"""Which session is a subagent of which."""

from collections import defaultdict
from collections.abc import Iterator, Mapping


class SubagentTree:
    """The parent and child links among some sessions, by id.

    A session whose parent is not among them is a root. Damaged records can make the links form a
    cycle, and every method still ends.
    """

    def __init__(self, parents: Mapping[str, str | None]) -> None:
        """`parents` gives each session's parent. Siblings keep the order that they have in it."""
        self._parents: dict[str, str] = {}
        self._children: defaultdict[str, list[str]] = defaultdict(list)
        for session_id, parent_id in parents.items():
            if parent_id is None:
                continue
            self._children[parent_id].append(session_id)
            if parent_id in parents:
                self._parents[session_id] = parent_id

    def root(self, session_id: str) -> str:
        """Return the session's topmost ancestor. In a cycle, that is the lowest id of the cycle."""
        path = [session_id]
        while (parent_id := self._parents.get(path[-1])) is not None:
            if parent_id in path:
                return min(path[path.index(parent_id) :])
            path.append(parent_id)
        return path[-1]

    def family(self, session_id: str) -> list[str]:
        """List a session, then its subagents, then their subagents, and so on."""
        members = [session_id]
        for member in members:  # The list grows as the loop runs.
            members += [child for child in self._children.get(member, ()) if child != session_id]
        return members

    def walk(self, session_id: str) -> Iterator[tuple[int, str]]:
        """Yield the depth and id of each member of a family, each directly before its subagents."""
        pending = [(0, session_id)]
        while pending:
            depth, member = pending.pop()
            yield depth, member
            children = reversed(self._children.get(member, ()))
            pending += [(depth + 1, child) for child in children if child != session_id]
