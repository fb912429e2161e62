"""Change one member of a JSON file with comments, and leave every other byte alone.

`remove` undoes `put` exactly. `keys` is always the path to a value, such as `("mcp", "ocin")`.
A number in it is a position in an array.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

Key = str | int

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENTS = re.compile(rf"{_STRING}|(\A\ufeff|//[^\r\n]*|/\*(?s:.*?)\*/)|/\*(?s:.*)")
_TRAILING_COMMAS = re.compile(rf"{_STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])")
_SEPARATORS = re.compile(r"[\s,:]*")
_COMMA = re.compile(r"\s*,")


def _refuse(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")


_decoder = json.JSONDecoder(parse_constant=_refuse)


class _Member(NamedTuple):
    """A key of an object or an item of an array, with its offsets in the text."""

    key: Key
    start: int
    value_start: int
    end: int


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Replace the pattern's group with spaces, so that offsets and line numbers stay the same."""
    return pattern.sub(lambda match: re.sub(".", " ", match[1]) if match[1] else match[0], text)


def _has(container: Any, key: Key) -> bool:
    if isinstance(key, str):
        return isinstance(container, dict) and key in container
    return isinstance(container, list) and key < len(container)


def _wrapped(key: Key, value: Any) -> Any:
    """Return an object or an array whose only member is `value`."""
    return {key: value} if isinstance(key, str) else [value]


class JsoncDocument:
    """An immutable JSONC text. Creating one raises `ValueError` if the text does not parse."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._uncommented = _blanked(_COMMENTS, text)
        self._strict = _blanked(_TRAILING_COMMAS, self._uncommented)
        try:
            self.value = _decoder.decode(self._strict)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None

    @property
    def is_plain_json(self) -> bool:
        """Whether it has no comment and no trailing comma."""
        return self._strict[1:] == self.text[1:]  # The first character may be a byte order mark.

    def get(self, keys: Sequence[Key]) -> Any:
        """Return the value at a path, or None if there is none."""
        value = self.value
        for key in keys:
            value = value[key] if _has(value, key) else None
        return value

    def depth(self, keys: Sequence[Key]) -> int:
        """Count how many keys of a path exist."""
        value = self.value
        for index, key in enumerate(keys):
            if type(value) is not type(_wrapped(key, None)):
                name = "an object" if isinstance(key, str) else "an array"
                place = ".".join(map(str, keys[:index])) or "its content"
                raise ValueError(f"{place} is not {name}")
            if not _has(value, key):
                return index
            value = value[key]
        return len(keys)

    def source(self, keys: Sequence[Key]) -> str:
        """Return the text of a value."""
        member = self._member(keys)
        return self.text[member.value_start : member.end]

    def replace(self, keys: Sequence[Key], source: str) -> "JsoncDocument":
        member = self._member(keys)
        return JsoncDocument(self.text[: member.value_start] + source + self.text[member.end :])

    def put(self, keys: Sequence[Key], value: Any) -> "JsoncDocument":
        """Set a value. A new member goes last, with any containers that must be made for it."""
        if (depth := self.depth(keys)) == len(keys):
            return self.replace(keys, json.dumps(value, ensure_ascii=False))
        for key in reversed(keys[depth + 1 :]):
            value = _wrapped(key, value)
        opening, members, closing = self._container(keys[:depth])
        text = self.text
        new = self._format_member(keys[depth], value, opening, members, closing)
        offset = len(text[:closing].rstrip())
        if not members:
            return JsoncDocument(text[:offset] + new + text[offset:])
        end = members[-1].end
        if _COMMA.match(self._uncommented, end):
            return JsoncDocument(f"{text[:offset]}{new},{text[offset:]}")
        return JsoncDocument(f"{text[:end]},{text[end:offset]}{new}{text[offset:]}")

    def remove(self, keys: Sequence[Key]) -> "JsoncDocument":
        """Remove a member, the space before it, and one comma."""
        member, members = self._member(keys), self._container(keys[:-1])[1]
        text = self.text
        before, after = text[: member.start].rstrip(), text[member.end :]
        comma = _COMMA.match(self._uncommented, member.end)
        if comma:
            after = text[member.end : comma.end() - 1] + text[comma.end() :]
        ends_in_comment = _blanked(_COMMENTS, before + "x").endswith(" ")
        if ends_in_comment and after.lstrip(" \t")[0] not in "\r\n":
            before = text[: member.start]  # Otherwise the comment would include the next text.
        if not comma and len(members) > 1:
            offset = self._uncommented.index(",", members[-2].end)
            before = before[:offset] + before[offset + 1 :]
        return JsoncDocument(before + after)

    def _format_member(
        self, key: Key, value: Any, opening: int, members: list[_Member], closing: int
    ) -> str:
        """Format a new member like its neighbours, including the space before it."""
        if "\n" not in self.text[opening:closing]:
            space = " " if members else ""
            return space + json.dumps(_wrapped(key, value), ensure_ascii=False)[1:-1]
        outer = self._indent(opening)
        inner = self._indent(members[-1].start) if members else outer
        indent_step = inner[len(outer) :] or "  "
        indented = json.dumps(_wrapped(key, value), ensure_ascii=False, indent=indent_step)
        lines = indented.split("\n")[1:-1]
        newline = "\r\n" if "\r\n" in self.text else "\n"
        return "".join(newline + outer + line for line in lines)

    def _indent(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _member(self, keys: Sequence[Key]) -> _Member:
        # Of two members with one key, the last counts.
        return [member for member in self._container(keys[:-1])[1] if member.key == keys[-1]][-1]

    def _container(self, keys: Sequence[Key]) -> tuple[int, list[_Member], int]:
        """Return where an object or an array opens, its members, and where it closes."""
        opening = self._member(keys).value_start if keys else self._skip_separators(0)
        members: list[_Member] = []
        offset = self._skip_separators(opening + 1)
        while self._strict[offset] not in "}]":
            key, value_start = len(members), offset
            if self._strict[opening] == "{":
                key, key_end = _decoder.raw_decode(self._strict, offset)
                value_start = self._skip_separators(key_end)
            end = _decoder.raw_decode(self._strict, value_start)[1]
            members.append(_Member(key, offset, value_start, end))
            offset = self._skip_separators(end)
        return opening, members, offset

    def _skip_separators(self, offset: int) -> int:
        gap = _SEPARATORS.match(self._strict, offset)
        return gap.end() if gap else offset
