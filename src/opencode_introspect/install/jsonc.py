"""Change one member of a JSON file with comments, and leave every other byte alone.

`remove` undoes `put` exactly. `keys` is always the path to a value, such as `("mcp", "ocin")`.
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
    """A key of an object, and the offsets of the key and its value in the text."""

    key: str
    start: int
    value_start: int
    end: int


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Replace the pattern's group with spaces, so that offsets and line numbers stay the same."""
    return pattern.sub(lambda match: re.sub(".", " ", match[1]) if match[1] else match[0], text)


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

    def get(self, keys: Sequence[str]) -> Any:
        """Return the value at a path, or None if there is none."""
        value = self.value
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def depth(self, keys: Sequence[str]) -> int:
        """Count how many keys of a path exist."""
        value = self.value
        for index, key in enumerate(keys):
            if not isinstance(value, dict):
                raise ValueError(f"{'.'.join(keys[:index]) or 'its content'} is not an object")
            if key not in value:
                return index
            value = value[key]
        return len(keys)

    def source(self, keys: Sequence[str]) -> str:
        """Return the text of a value."""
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
        new = self._format_member(keys[depth], value, opening, members, closing)
        offset = len(text[:closing].rstrip())
        if not members:
            return JsoncDocument(text[:offset] + new + text[offset:])
        end = members[-1].end
        if _COMMA.match(self._uncommented, end):
            return JsoncDocument(f"{text[:offset]}{new},{text[offset:]}")
        return JsoncDocument(f"{text[:end]},{text[end:offset]}{new}{text[offset:]}")

    def remove(self, keys: Sequence[str]) -> "JsoncDocument":
        """Remove a member, the space before it, and one comma."""
        member, members = self._member(keys), self._object(keys[:-1])[1]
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
        self, key: str, value: Any, opening: int, members: list[_Member], closing: int
    ) -> str:
        """Format a new member like its neighbours, including the space before it."""
        if "\n" not in self.text[opening:closing]:
            space = " " if members else ""
            return space + json.dumps({key: value}, ensure_ascii=False)[1:-1]
        outer = self._indent(opening)
        inner = self._indent(members[-1].start) if members else outer
        indent_step = inner[len(outer) :] or "  "
        lines = json.dumps({key: value}, ensure_ascii=False, indent=indent_step).split("\n")[1:-1]
        newline = "\r\n" if "\r\n" in self.text else "\n"
        return "".join(newline + outer + line for line in lines)

    def _indent(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _member(self, keys: Sequence[str]) -> _Member:
        # Of two members with one key, the last counts.
        return [member for member in self._object(keys[:-1])[1] if member.key == keys[-1]][-1]

    def _object(self, keys: Sequence[str]) -> tuple[int, list[_Member], int]:
        """Return the offset of an object's `{`, its members, and the offset of its `}`."""
        opening = self._member(keys).value_start if keys else self._skip_separators(0)
        members, offset = [], self._skip_separators(opening + 1)
        while self._strict[offset] != "}":
            key, key_end = _decoder.raw_decode(self._strict, offset)
            value_start = self._skip_separators(key_end)
            end = _decoder.raw_decode(self._strict, value_start)[1]
            members.append(_Member(key, offset, value_start, end))
            offset = self._skip_separators(end)
        return opening, members, offset

    def _skip_separators(self, offset: int) -> int:
        gap = _SEPARATORS.match(self._strict, offset)
        return gap.end() if gap else offset
