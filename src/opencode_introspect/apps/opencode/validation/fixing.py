"""Make a value fit its shape with the least change."""

import json
from contextlib import suppress
from typing import Any

from opencode_introspect.apps.opencode.validation import shapes
from opencode_introspect.apps.opencode.validation.shapes import (
    Filled,
    Shape,
    Tagged,
    checker,
    fields,
)
from opencode_introspect.apps.opencode.values import Json, obj

_BLANKS = {shapes.TEXT: "", shapes.FLAG: False, shapes.NUMBER: 0, shapes.COUNT: 0}

#: What stands for a name that is required and that no record has.
UNKNOWN = "unknown"


class BeyondMendingError(Exception):
    """Nothing tells what the value was meant to be."""


def mend(shape: Shape, value: Any, hints: Json, name: str = "") -> Any:
    """`hints` has, by field name, what to put where a required value is missing or wrong."""
    fits = checker(shape)
    if fits(value):
        return value
    if isinstance(shape, Tagged):
        chosen = obj(value).get(shape.tag)
        if type(chosen) is not str or chosen not in shape.choices:
            raise BeyondMendingError
        return mend(shape.choices[chosen], value, hints)
    if isinstance(shape, dict):
        return _object(shape, obj(value), hints)
    if isinstance(shape, list | Filled):
        items = []
        for item in value if type(value) is list else ():
            with suppress(BeyondMendingError):
                items.append(mend(shape[0], item, hints))
        return items or ([shape.filler] if isinstance(shape, Filled) else [])
    blank = _BLANKS.get(shape, {}) if isinstance(shape, str) else None
    for candidate in (_converted(shape, value), hints.get(name), blank):
        if fits(candidate):
            return candidate
    raise BeyondMendingError


def _object(shape: dict[str, Shape], value: Json, hints: Json) -> Json:
    mended = dict(value)
    for name, inner, required in fields(shape):
        if required:
            mended[name] = mend(inner, value.get(name), hints, name)
        elif name in value and not checker(inner)(value[name]):
            del mended[name]
            # What can be saved of an optional value is, but none is made up.
            if type(value[name]) is (list if isinstance(inner, list | Filled) else dict):
                with suppress(BeyondMendingError):
                    if not isinstance(inner, str):
                        mended[name] = mend(inner, value[name], hints, name)
    return mended


def _converted(shape: Shape, value: Any) -> Any:
    """The same content in the type that is wanted, where there is such a thing."""
    with suppress(ValueError, TypeError, OverflowError, RecursionError):
        if shape == shapes.TEXT and value is not None:
            return json.dumps(value, ensure_ascii=False)
        if shape == shapes.NUMBER:
            return float(value)
        if shape == shapes.COUNT:
            return round(float(value))
        if shape == shapes.OBJECT:
            return json.loads(value)
    return None
