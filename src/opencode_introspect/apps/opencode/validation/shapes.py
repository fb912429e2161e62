"""A small language that describes the shape of a JSON value, and a checker for it.

A shape is one of these:

- `TEXT`, `FLAG`, `NUMBER`, `OBJECT`, `COUNT` or `MESSAGE_ID`
- a set of strings, for a value that must be one of them
- `[shape]` for a list, or `Filled` for a list that must not be empty
- a dict of field shapes, in which `"name?"` is optional and unknown fields are allowed
- `Tagged`, for an object whose shape depends on one of its fields

For example, `{"text": TEXT, "time?": {"start": COUNT}}`.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

TEXT = "text"
FLAG = "flag"
NUMBER = "number"
OBJECT = "object"
#: An integer that is not negative.
COUNT = "count"
MESSAGE_ID = "message id"

Shape = Any
Check = Callable[[Any], bool]


class Tagged(NamedTuple):
    """An object whose field `tag` says which other fields it has."""

    tag: str
    #: For each value of the tag: a dict of fields, or another `Tagged`.
    choices: dict[str, Shape]


class Filled(NamedTuple):
    """A list that must not be empty."""

    item: Shape
    #: The item to add when an empty list is fixed.
    filler: Any


def fields(shape: dict[str, Shape]) -> list[tuple[str, Shape, bool]]:
    """List each field's name, its shape, and whether it is required."""
    return [(name.rstrip("?"), inner, not name.endswith("?")) for name, inner in shape.items()]


def item_shape(shape: list[Shape] | Filled) -> Shape:
    """Return the shape of a list's items."""
    return shape.item if isinstance(shape, Filled) else shape[0]


#: A value of this Python type always fits the shape. Other values need the full check.
_ALWAYS_VALID_TYPES = {TEXT: str, FLAG: bool, OBJECT: dict, NUMBER: int}
_SCALAR_CHECKS: dict[str, Check] = {
    TEXT: lambda value: type(value) is str,
    FLAG: lambda value: type(value) is bool,
    OBJECT: lambda value: type(value) is dict,
    NUMBER: lambda value: type(value) is int or (type(value) is float and math.isfinite(value)),
    COUNT: lambda value: type(value) in (int, float) and value >= 0 and value % 1 == 0,
    MESSAGE_ID: lambda value: type(value) is str and value.startswith("msg"),
}


def checker(shape: Shape, *, allow_unknown: bool = False) -> Check:
    """Return a function that says whether a value fits the shape.

    With `allow_unknown`, a tag or a string that the shape does not list is accepted too.
    """
    if isinstance(shape, str):
        return _SCALAR_CHECKS[shape]
    if isinstance(shape, set):
        return lambda value: type(value) is str and (allow_unknown or value in shape)
    if isinstance(shape, dict):
        return _object_checker(shape, allow_unknown)
    if isinstance(shape, Tagged):
        return _choice_checker(shape, allow_unknown)
    item_fits = checker(item_shape(shape), allow_unknown=allow_unknown)
    fewest = 1 if isinstance(shape, Filled) else 0
    return lambda value: type(value) is list and len(value) >= fewest and all(map(item_fits, value))


def _choice_checker(shape: Tagged, allow_unknown: bool) -> Check:
    tag = shape.tag
    checks = {
        name: checker(inner, allow_unknown=allow_unknown) for name, inner in shape.choices.items()
    }

    def check(value: Any) -> bool:
        if type(value) is not dict or type(chosen := value.get(tag)) is not str:
            return False
        return checks[chosen](value) if chosen in checks else allow_unknown

    return check


def _object_checker(shape: dict[str, Shape], allow_unknown: bool) -> Check:
    # This runs for every record. Comparing the type first saves a function call for most fields.
    field_checks = []
    for name, inner, required in fields(shape):
        valid_type = _ALWAYS_VALID_TYPES.get(inner) if type(inner) is str else None
        field_checks.append(
            (name, valid_type, checker(inner, allow_unknown=allow_unknown), required)
        )

    def check(value: Any) -> bool:
        if type(value) is not dict:
            return False
        for name, valid_type, fits, required in field_checks:
            if name in value:
                if type(value[name]) is not valid_type and not fits(value[name]):
                    return False
            elif required:
                return False
        return True

    return check
