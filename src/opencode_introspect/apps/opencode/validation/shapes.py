"""A small language for the shape of a JSON value, and the check of a value against one.

A shape is one of the scalars below, a set of texts, `[shape]` for a list, a `Filled` list, a
`Tagged` choice, or a dict of fields in which `name?` may be absent. Unknown fields are allowed.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

TEXT, FLAG, NUMBER, OBJECT = "text", "flag", "number", "object"
#: A whole number that is not negative.
COUNT = "count"
MESSAGE_ID = "message id"

Shape = Any
Check = Callable[[Any], bool]


class Tagged(NamedTuple):
    """An object whose field `tag` says which other fields it has."""

    tag: str
    #: Each is a dict of fields, or a further choice by another field.
    choices: dict[str, Shape]


class Filled(NamedTuple):
    """A list that is never empty."""

    item: Shape
    #: The item that stands in where there is none.
    filler: Any


def fields(shape: dict[str, Shape]) -> list[tuple[str, Shape, bool]]:
    """Each field's name, its shape, and whether it is required."""
    return [(name.rstrip("?"), inner, name[-1] != "?") for name, inner in shape.items()]


_TYPES = {TEXT: str, FLAG: bool, OBJECT: dict}
_SCALARS: dict[str, Check] = {
    TEXT: lambda value: type(value) is str,
    FLAG: lambda value: type(value) is bool,
    OBJECT: lambda value: type(value) is dict,
    NUMBER: lambda value: type(value) is int or (type(value) is float and value - value == 0),
    COUNT: lambda value: type(value) in (int, float) and value >= 0 and value % 1 == 0,
    MESSAGE_ID: lambda value: type(value) is str and value.startswith("msg"),
}


def checker(shape: Shape, *, open_ended: bool = False) -> Check:
    """A function that says whether a value fits. With `open_ended`, unknown choices do."""
    if isinstance(shape, str):
        return _SCALARS[shape]
    if isinstance(shape, set):
        return lambda value: type(value) is str and (open_ended or value in shape)
    if isinstance(shape, dict):
        return _object_checker(shape, open_ended)
    if isinstance(shape, Tagged):
        return _choice_checker(shape, open_ended)
    item, least = checker(shape[0], open_ended=open_ended), isinstance(shape, Filled)
    return lambda value: type(value) is list and len(value) >= least and all(map(item, value))


def _choice_checker(shape: Tagged, open_ended: bool) -> Check:
    tag = shape.tag
    checks = {name: checker(inner, open_ended=open_ended) for name, inner in shape.choices.items()}

    def check(value: Any) -> bool:
        if type(value) is not dict or type(chosen := value.get(tag)) is not str:
            return False
        return checks[chosen](value) if chosen in checks else open_ended

    return check


def _object_checker(shape: dict[str, Shape], open_ended: bool) -> Check:
    # Most fields need only their type compared, which spares a call for each.
    tests = [
        (
            name,
            int if inner == NUMBER else _TYPES.get(inner) if type(inner) is str else None,
            checker(inner, open_ended=open_ended),
            required,
        )
        for name, inner, required in fields(shape)
    ]

    def check(value: Any) -> bool:
        if type(value) is not dict:
            return False
        for name, surely, fits, required in tests:
            if name in value:
                if type(value[name]) is not surely and not fits(value[name]):
                    return False
            elif required:
                return False
        return True

    return check
