"""Put right the values of an export that another tool or an editor wrote in a different form.

A value with one meaning is converted. Any other stays as it is, and is reported. Only the fields
in OpenCode's shapes are looked at, so a tool's input and output may hold anything.
"""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from opencode_introspect.apps.opencode.reading.tools import SHELLS
from opencode_introspect.apps.opencode.sources import scalars
from opencode_introspect.apps.opencode.validation import v1, v2
from opencode_introspect.apps.opencode.validation.shapes import COUNT, FLAG, NUMBER, Shape, Tagged
from opencode_introspect.apps.opencode.values import RECENT_MILLIS, Json, obj

_TIME, _SPAN_TIME, _WHOLE = "time", "time in a span", "whole"
# The shapes do not tell a time or a whole number from another number, and leave some times out.
_TIMES = dict.fromkeys(("created", "updated"), _TIME)
_TIMES |= dict.fromkeys(
    """archived compacting compacted completed streamed ran start end busy idle viewed""".split(),
    _SPAN_TIME,
)
_TOKENS: Shape = dict.fromkeys(("input", "output", "reasoning", "total"), _WHOLE)
_TOKENS["cache"] = {"read": _WHOLE, "write": _WHOLE}
_FINER_SHAPES = {"time": _TIMES, "tokens": _TOKENS}
_SUMMARY = dict.fromkeys(("additions", "deletions", "files"), _WHOLE)
_INFO = {"time": _TIMES, "cost": NUMBER, "tokens": _TOKENS, "summary": _SUMMARY}
_V1 = {"info": _INFO, "messages": [{"info": v1.MESSAGE, "parts": [v1.PART]}]}
_V2 = {"info": _INFO, "messages": [v2.MESSAGE]}
_LONGEST_VALUE = 40


def _span_time(value: object) -> float | None:
    """A small number is harmless here: 0 means "not yet", and a span needs only its length."""
    number = scalars.as_number(value)
    is_small = number is not None and 0 <= number < RECENT_MILLIS.start / 1000
    return number if is_small else scalars.as_time(value)


_MILLISECONDS = "a number of milliseconds since 1970 (13 digits)"
#: For each kind of value, how to read it, and what OpenCode writes there.
_SCALARS: dict[str, tuple[Callable[[object], object], str]] = {
    _TIME: (scalars.as_time, _MILLISECONDS),
    _SPAN_TIME: (_span_time, _MILLISECONDS),
    _WHOLE: (scalars.as_count, "a whole number"),
    COUNT: (scalars.as_count, "a whole number"),
    NUMBER: (scalars.as_number, "a number"),
    FLAG: (scalars.as_flag, "true or false"),
}


class Fault(NamedTuple):
    """A value that cannot be read."""

    place: str
    value: Any
    #: What should stand there.
    wanted: str

    @property
    def can_be_corrected(self) -> bool:
        """Whether the real value is still in it, which is not so for a scrubber's mark."""
        return self.wanted == _MILLISECONDS or re.search(r"\d", str(self.value)) is not None

    def __str__(self) -> str:
        shown = json.dumps(self.value)
        if len(shown) > _LONGEST_VALUE:
            shown = f"{shown[:_LONGEST_VALUE]}…"
        return f"{self.place} is {shown} where OpenCode writes {self.wanted}"


def convert(export: Json, *, is_v2: bool) -> list[Fault]:
    """Convert an export's values in place, and return those that cannot be."""
    faults: list[Fault] = []
    _converted(export, _V2 if is_v2 else _V1, "", faults)
    return faults


def problems(faults: list[Fault], name: str) -> list[str]:
    """A message for each kind of fault, as a tool that changes one value changes all like it."""
    by_kind: dict[str, list[Fault]] = {}
    for fault in faults:
        by_kind.setdefault(fault.wanted, []).append(fault)
    return [
        f"In {name}, {first}, so it is not read{f' ({len(rest)} more like it)' if rest else ''}. "
        "Correct the file, or export the session again."
        for first, *rest in by_kind.values()
    ]


def _converted(value: Any, shape: Shape, place: str, faults: list[Fault]) -> Any:
    if value is None:  # JavaScript writes NaN so, and it reads as a field that is left out.
        return None
    if isinstance(shape, str):
        return _scalar(value, shape, place, faults) if shape in _SCALARS else value
    if isinstance(shape, set):
        # A keyword that is wholly unknown may be a later release's.
        is_other = type(value) is str and value not in shape
        return (scalars.as_keyword(value, shape) or value) if is_other else value
    if isinstance(shape, Tagged):
        _convert_choice(obj(value), shape, place, faults)
    elif isinstance(shape, dict):
        if type(value) is not dict and place.endswith((".time", ".tokens", ".tokens.cache")):
            faults.append(Fault(place, value, "an object of numbers"))
        for name, item in obj(value).items():
            if inner := shape.get(name) or shape.get(f"{name}?"):
                inner = _FINER_SHAPES.get(name, inner)
                value[name] = _converted(item, inner, f"{place}.{name}", faults)
    elif type(value) is list:
        for n, item in enumerate(value):
            value[n] = _converted(item, shape[0], f"{place}[{n}]", faults)
    return value


def _scalar(value: Any, kind: str, place: str, faults: list[Fault]) -> Any:
    read, wanted = _SCALARS[kind]
    if (found := read(value)) is None:
        faults.append(Fault(place, value, wanted))
        return value
    return found


def _convert_choice(record: Json, shape: Tagged, place: str, faults: list[Fault]) -> None:
    tag = record.get(shape.tag)
    if type(tag) is str and tag not in shape.choices:
        tag = scalars.as_keyword(tag, shape.choices)
    if type(tag) is str:
        record[shape.tag] = tag
        _converted(record, shape.choices[tag], place, faults)
        _convert_exit_code(record, place, faults)


def _convert_exit_code(record: Json, place: str, faults: list[Fault]) -> None:
    """The shapes leave metadata open, but a shell's holds its exit code."""
    kind, tool = record.get("type"), record.get("tool") or record.get("name")
    if kind == "tool" and type(tool) is str and tool in SHELLS:
        holder, path = obj(record.get("state")).get("metadata"), ".state.metadata"
    elif kind == "shell":
        holder, path = record, ""
    elif "shellID" in obj(record.get("metadata")):  # The note that a background command ended.
        holder, path = record["metadata"], ".metadata"
    else:
        return
    _converted(holder, {"exit": _WHOLE}, place + path, faults)
