"""Find the values of an export that another tool or an editor put in a form that reads wrongly.

They are named and never converted: "1,234" and a time without a zone each have two meanings. Only
the fields in OpenCode's shapes are looked at, so a tool's input and output may hold anything.
"""

import json
import unicodedata
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from opencode_introspect.model.times import moment
from opencode_introspect.opencode.reading.tools import SHELLS
from opencode_introspect.opencode.shapes import v1, v2
from opencode_introspect.opencode.shapes.language import COUNT, FLAG, NUMBER, Shape, Tagged, checker
from opencode_introspect.opencode.values import Json, integer, obj

_TIME = "time"
# The shapes do not tell a time from another number, and leave some times out.
_TIMES = dict.fromkeys("created updated archived completed ran start end".split(), _TIME)
_INFO = {"time": _TIMES, "cost": NUMBER, "tokens": v1.TOKENS}
_V1 = {"info": _INFO, "messages": [{"info": v1.MESSAGE, "parts": [v1.PART]}]}
_V2 = {"info": _INFO, "messages": [v2.MESSAGE]}
# As seconds these run from 2001 on, and as milliseconds they end in 1973.
_FIRST_SECOND, _LAST_SECOND = 10**9, 10**11
_LONGEST_VALUE = 40
_is_number = checker(NUMBER)


class _Fault(NamedTuple):
    place: str
    value: Any
    #: What should stand there.
    wanted: str


def problems(export: Json, name: str, *, is_v2: bool) -> list[str]:
    """A message for each kind of fault, as a tool that changes one value changes all like it."""
    by_kind: dict[str, list[_Fault]] = {}
    for fault in _faults(export, _V2 if is_v2 else _V1, ""):
        by_kind.setdefault(fault.wanted, []).append(fault)
    return [
        f"In {name}, {first.place} is {_shown(first.value)} where OpenCode writes {first.wanted}, "
        f"so it is misread{f' ({len(rest)} more like it)' if rest else ''}. "
        "Correct the file, or export the session again."
        for first, *rest in by_kind.values()
    ]


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def _faults(value: Any, shape: Shape, place: str) -> Iterator[_Fault]:
    if value is None:  # JavaScript writes NaN so, and it reads as a field that is left out.
        return
    if isinstance(shape, str):
        if wanted := _wanted(value, shape):
            yield _Fault(place, value, wanted)
    elif isinstance(shape, set):
        yield from _respelled(value, shape, place)
    elif isinstance(shape, Tagged):
        tag = obj(value).get(shape.tag)
        if type(tag) is str and tag in shape.choices:
            yield from _faults(value, shape.choices[tag], place)
            yield from _exit_code(value, place)
        else:
            yield from _respelled(tag, shape.choices, f"{place}.{shape.tag}")
    elif isinstance(shape, dict):
        if type(value) is not dict and place.endswith((".time", ".tokens", ".tokens.cache")):
            yield _Fault(place, value, "an object of numbers")
        for name, item in obj(value).items():
            if inner := shape.get(name) or shape.get(f"{name}?"):
                yield from _faults(item, _TIMES if name == "time" else inner, f"{place}.{name}")
    elif type(value) is list:
        for n, item in enumerate(value):
            yield from _faults(item, shape[0], f"{place}[{n}]")


def _wanted(value: Any, scalar: str) -> str | None:
    if scalar == _TIME and (not moment(value) or _FIRST_SECOND <= value < _LAST_SECOND):
        return "a number of milliseconds since 1970 (13 digits, no quotes)"
    if scalar in (NUMBER, COUNT) and not _is_number(value):
        return "a number (no quotes)"
    if scalar == FLAG and type(value) is not bool:
        return "true or false (no quotes)"
    return None


def _respelled(value: Any, keywords: Collection[str], place: str) -> Iterator[_Fault]:
    """A known keyword spelled another way. One that is wholly unknown may be a later release's."""
    if type(value) is str and value not in keywords:
        plain = unicodedata.normalize("NFKC", value).strip(" \t\r\n.").casefold()
        yield from (_Fault(place, value, f'"{k}"') for k in keywords if k.casefold() == plain)


def _exit_code(record: Json, place: str) -> Iterator[_Fault]:
    """The shapes leave metadata open, but a shell's holds its exit code."""
    kind, tool = record.get("type"), record.get("tool") or record.get("name")
    if kind == "tool" and type(tool) is str and tool in SHELLS:
        holder, path = obj(obj(record.get("state")).get("metadata")), ".state.metadata"
    elif kind == "shell":
        holder, path = record, ""
    elif "shellID" in obj(record.get("metadata")):  # The note that a background command ended.
        holder, path = record["metadata"], ".metadata"
    else:
        return
    if (code := holder.get("exit")) is not None and integer(code) is None:
        yield _Fault(f"{place}{path}.exit", code, "a whole number (no quotes)")
