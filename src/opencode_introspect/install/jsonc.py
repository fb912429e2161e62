"""Change one member of a JSON file with comments, and leave every other byte alone.

`cut` undoes `put` exactly. Both raise `ValueError` for text that does not parse.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENTS = re.compile(rf"{_STRING}|(\A\ufeff|//[^\r\n]*|/\*(?s:.*?)\*/)|/\*(?s:.*)")
_TRAILING_COMMAS = re.compile(rf"{_STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])")
_SEPARATORS = re.compile(r"[\s,:]*")
_COMMA = re.compile(r"\s*,")


def _refuse(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")


_decoder = json.JSONDecoder(parse_constant=_refuse)


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of the pattern's group, so that offsets and line numbers still hold."""
    return pattern.sub(lambda found: re.sub(".", " ", found[1]) if found[1] else found[0], text)


class JsoncDocument:
    def __init__(self, text: str) -> None:
        self.text = text
        self._uncommented = _blanked(_COMMENTS, text)
        self._strict = _blanked(_TRAILING_COMMAS, self._uncommented)
        try:
            self.value = _decoder.decode(self._strict)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None

    def get(self, keys: Sequence[str]) -> Any:
        value = self.value
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def depth(self, keys: Sequence[str]) -> int:
        """How many of the keys lead to something."""
        value = self.value
        for n, key in enumerate(keys):
            if not isinstance(value, dict):
                raise ValueError(f"{'.'.join(keys[:n]) or 'its content'} is not an object")
            if key not in value:
                return n
            value = value[key]
        return len(keys)

    def source(self, keys: Sequence[str]) -> str:
        """The text of a value."""
        member = self._member(keys)
        return self.text[member.value_start : member.end]

    def replace(self, keys: Sequence[str], source: str) -> "JsoncDocument":
        member = self._member(keys)
        return JsoncDocument(self.text[: member.value_start] + source + self.text[member.end :])

    def put(self, keys: Sequence[str], value: Any) -> "JsoncDocument":
        """Set a value. A new member goes last, with any objects that must be made around it."""
        if (depth := self.depth(keys)) == len(keys):
            return self.replace(keys, json.dumps(value, ensure_ascii=False))
        for key in reversed(keys[depth + 1 :]):
            value = {key: value}
        opening, members, closing = self._object(keys[:depth])
        text = self.text
        new = self._laid_out(keys[depth], value, opening, members, closing)
        place = len(text[:closing].rstrip())
        if not members:
            return JsoncDocument(text[:place] + new + text[place:])
        end = members[-1].end
        if _COMMA.match(self._uncommented, end):
            return JsoncDocument(f"{text[:place]}{new},{text[place:]}")
        return JsoncDocument(f"{text[:end]},{text[end:place]}{new}{text[place:]}")

    def cut(self, keys: Sequence[str]) -> "JsoncDocument":
        """Remove a member, the space before it, and one comma."""
        member, members = self._member(keys), self._object(keys[:-1])[1]
        text = self.text
        before, after = text[: member.start].rstrip(), text[member.end :]
        comma = _COMMA.match(self._uncommented, member.end)
        if comma:
            after = text[member.end : comma.end() - 1] + text[comma.end() :]
        ends_in_comment = _blanked(_COMMENTS, before + "x").endswith(" ")
        if ends_in_comment and after.lstrip(" \t")[0] not in "\r\n":
            before = text[: member.start]  # Or the comment would swallow what comes next.
        if not comma and len(members) > 1:
            place = self._uncommented.index(",", members[-2].end)
            before = before[:place] + before[place + 1 :]
        return JsoncDocument(before + after)

    def _laid_out(
        self, key: str, value: Any, opening: int, members: list[_Member], closing: int
    ) -> str:
        """A member in the manner of its neighbours, with the space before it."""
        if "\n" not in self.text[opening:closing]:
            return " " * bool(members) + json.dumps({key: value}, ensure_ascii=False)[1:-1]
        outer = self._indent(opening)
        inner = self._indent(members[-1].start) if members else outer
        step = inner[len(outer) :] or "  "
        lines = json.dumps({key: value}, ensure_ascii=False, indent=step).split("\n")[1:-1]
        newline = "\r\n" if "\r\n" in self.text else "\n"
        return "".join(newline + outer + line for line in lines)

    def _indent(self, place: int) -> str:
        line = self.text[self.text.rfind("\n", 0, place) + 1 : place]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _member(self, keys: Sequence[str]) -> _Member:
        # Of two members with one key, the last counts.
        return [member for member in self._object(keys[:-1])[1] if member.key == keys[-1]][-1]

    def _object(self, keys: Sequence[str]) -> tuple[int, list[_Member], int]:
        """Where an object opens, its members, and where it closes."""
        opening = self._member(keys).value_start if keys else self._next(0)
        members, place = [], self._next(opening + 1)
        while self._strict[place] != "}":
            key, key_end = _decoder.raw_decode(self._strict, place)
            value_start = self._next(key_end)
            end = _decoder.raw_decode(self._strict, value_start)[1]
            members.append(_Member(key, place, value_start, end))
            place = self._next(end)
        return opening, members, place

    def _next(self, place: int) -> int:
        gap = _SEPARATORS.match(self._strict, place)
        return gap.end() if gap else place
