"""Convert the values of an export that another tool or an editor wrote in a different form.

For example, the time `"2026-12-01T10:00:00Z"` becomes milliseconds. A value with no clear meaning
stays as it is, and is reported. Only the fields that OpenCode defines are checked, so a tool's
input and output may hold anything.
"""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from opencode_introspect.apps.opencode.reading.neutral_terms import TOOL_KINDS
from opencode_introspect.apps.opencode.sources import scalars
from opencode_introspect.apps.opencode.validation import v1, v2
from opencode_introspect.apps.opencode.validation.shapes import COUNT, FLAG, NUMBER, Shape, Tagged
from opencode_introspect.apps.opencode.values import RECENT_MILLIS
from opencode_introspect.support.json_values import Json, obj

# The validation shapes call all of these a number, and leave some times out. These shapes are
# more exact, and replace them.
_TIME = "time"
_SPAN_TIME = "start or end of a span"
_INTEGER = "integer"
_SPAN_FIELDS = "archived compacting compacted completed streamed ran start end busy idle viewed"
_TIMES = {"created": _TIME, "updated": _TIME} | dict.fromkeys(_SPAN_FIELDS.split(), _SPAN_TIME)
_TOKENS: Shape = dict.fromkeys(("input", "output", "reasoning", "total"), _INTEGER)
_TOKENS["cache"] = {"read": _INTEGER, "write": _INTEGER}
_EXACT_SHAPES = {"time": _TIMES, "tokens": _TOKENS}

_SUMMARY = dict.fromkeys(("additions", "deletions", "files"), _INTEGER)
_SESSION = {"time": _TIMES, "cost": NUMBER, "tokens": _TOKENS, "summary": _SUMMARY}
_V1_EXPORT = {"info": _SESSION, "messages": [{"info": v1.MESSAGE, "parts": [v1.PART]}]}
_V2_EXPORT = {"info": _SESSION, "messages": [v2.MESSAGE]}
_MAX_SHOWN_VALUE_LENGTH = 40


def _as_span_time(value: object) -> float | None:
    """Read a time, but keep a small number: 0 means "not yet", and a span needs only its length."""
    number = scalars.as_number(value)
    is_small = number is not None and 0 <= number < RECENT_MILLIS.start / 1000
    return number if is_small else scalars.as_time(value)


_MILLISECONDS = "a number of milliseconds since 1970 (13 digits)"
#: For each kind of value: the function that reads it, and what OpenCode writes there.
_SCALARS: dict[str, tuple[Callable[[object], object], str]] = {
    _TIME: (scalars.as_time, _MILLISECONDS),
    _SPAN_TIME: (_as_span_time, _MILLISECONDS),
    _INTEGER: (scalars.as_count, "a whole number"),
    COUNT: (scalars.as_count, "a whole number"),
    NUMBER: (scalars.as_number, "a number"),
    FLAG: (scalars.as_flag, "true or false"),
}


class BadValue(NamedTuple):
    """A value in an export that cannot be converted."""

    #: Where it is, such as `.info.time.created`.
    path: str
    value: Any
    #: What OpenCode writes there.
    expected: str

    @property
    def can_be_corrected(self) -> bool:
        """Whether the user could supply the real value: it is a time, or it contains a digit."""
        return self.expected == _MILLISECONDS or re.search(r"\d", str(self.value)) is not None

    def __str__(self) -> str:
        shown = json.dumps(self.value)
        if len(shown) > _MAX_SHOWN_VALUE_LENGTH:
            shown = f"{shown[:_MAX_SHOWN_VALUE_LENGTH]}…"
        return f"{self.path} is {shown} where OpenCode writes {self.expected}"


def convert(export: Json, *, is_v2: bool) -> list[BadValue]:
    """Convert an export's values in place, and return those that cannot be converted."""
    bad_values: list[BadValue] = []
    _convert(export, _V2_EXPORT if is_v2 else _V1_EXPORT, "", bad_values)
    return bad_values


def describe_problems(bad_values: list[BadValue], where: str) -> list[str]:
    """Write one message for each kind of bad value. A tool usually changes all of one kind."""
    by_kind: dict[str, list[BadValue]] = {}
    for bad_value in bad_values:
        by_kind.setdefault(bad_value.expected, []).append(bad_value)
    messages = []
    for first, *others in by_kind.values():
        more = f" ({len(others)} more like it)" if others else ""
        messages.append(
            f"In {where}, {first}, so it is not read{more}. "
            "Correct the file, or export the session again."
        )
    return messages


def _convert(value: Any, shape: Shape, path: str, bad_values: list[BadValue]) -> Any:
    """Return a value in the form that `shape` describes. Objects and arrays change in place."""
    if value is None:  # JavaScript writes NaN as null. It counts as a missing field.
        return None
    if isinstance(shape, str):
        return _convert_scalar(value, shape, path, bad_values) if shape in _SCALARS else value
    if isinstance(shape, set):
        if type(value) is str and value not in shape:
            # An unknown keyword is no error: a later release may have added it.
            return scalars.as_keyword(value, shape) or value
    elif isinstance(shape, Tagged):
        _convert_tagged(obj(value), shape, path, bad_values)
    elif isinstance(shape, dict):
        if type(value) is not dict and path.endswith((".time", ".tokens", ".tokens.cache")):
            bad_values.append(BadValue(path, value, "an object of numbers"))
        for name, item in obj(value).items():
            if field_shape := shape.get(name) or shape.get(f"{name}?"):
                field_shape = _EXACT_SHAPES.get(name, field_shape)
                value[name] = _convert(item, field_shape, f"{path}.{name}", bad_values)
    elif type(value) is list:
        for index, item in enumerate(value):
            value[index] = _convert(item, shape[0], f"{path}[{index}]", bad_values)
    return value


def _convert_scalar(value: Any, kind: str, path: str, bad_values: list[BadValue]) -> Any:
    read, expected = _SCALARS[kind]
    converted = read(value)
    if converted is None:
        bad_values.append(BadValue(path, value, expected))
        return value
    return converted


def _convert_tagged(record: Json, shape: Tagged, path: str, bad_values: list[BadValue]) -> None:
    """Convert an object whose shape depends on one of its fields, such as a part's `type`."""
    tag = record.get(shape.tag)
    if type(tag) is str and tag not in shape.choices:
        tag = scalars.as_keyword(tag, shape.choices)
    if type(tag) is str:
        record[shape.tag] = tag
        _convert(record, shape.choices[tag], path, bad_values)
        _convert_exit_code(record, path, bad_values)


def _convert_exit_code(record: Json, path: str, bad_values: list[BadValue]) -> None:
    """Convert a shell command's exit code. It is in the metadata, which has no fixed shape."""
    record_type = record.get("type")
    tool = record.get("tool") or record.get("name")
    if record_type == "tool" and type(tool) is str and TOOL_KINDS.get(tool) == "shell":
        holder = obj(record.get("state")).get("metadata")
        path += ".state.metadata"
    elif record_type == "shell":
        holder = record
    elif "shellID" in obj(record.get("metadata")):  # The note that a background command ended.
        holder = record["metadata"]
        path += ".metadata"
    else:
        return
    _convert(holder, {"exit": _INTEGER}, path, bad_values)
