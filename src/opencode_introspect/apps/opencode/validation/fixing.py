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
from opencode_introspect.support.json_values import Json, obj

_BLANKS = {shapes.TEXT: "", shapes.FLAG: False, shapes.NUMBER: 0, shapes.COUNT: 0}

#: The placeholder for a required name, such as a model's, that no record gives.
UNKNOWN = "unknown"


class CannotFixError(Exception):
    """A value cannot be fixed, because nothing says what it was meant to be."""


def fix_value(shape: Shape, value: Any, hints: Json, name: str = "") -> Any:
    """Return `value`, changed as little as possible so that it fits `shape`.

    A wrong value is converted to the right type if possible. Otherwise it becomes `hints[name]`,
    where `name` is its field's name, or else a blank. Raise `CannotFixError` if none of those
    fits.
    """
    fits = checker(shape)
    if fits(value):
        return value
    if isinstance(shape, Tagged):
        chosen = obj(value).get(shape.tag)
        if type(chosen) is not str or chosen not in shape.choices:
            raise CannotFixError
        return fix_value(shape.choices[chosen], value, hints)
    if isinstance(shape, dict):
        return _fix_object(shape, obj(value), hints)
    if isinstance(shape, list | Filled):
        return _fix_list(shape, value if type(value) is list else [], hints)
    blank = _BLANKS.get(shape, {}) if isinstance(shape, str) else None
    for candidate in (_converted(shape, value), hints.get(name), blank):
        if fits(candidate):
            return candidate
    raise CannotFixError


def _fix_list(shape: list[Shape] | Filled, values: list[Any], hints: Json) -> list[Any]:
    """Fix each item, and drop those that cannot be fixed."""
    items = []
    for item in values:
        with suppress(CannotFixError):
            items.append(fix_value(shapes.item_shape(shape), item, hints))
    if not items and isinstance(shape, Filled):
        return [shape.filler]
    return items


def _fix_object(shape: dict[str, Shape], value: Json, hints: Json) -> Json:
    """Fix each field. Remove an optional field that cannot be fixed, rather than invent it."""
    fixed = dict(value)
    for name, inner, required in fields(shape):
        if required:
            fixed[name] = fix_value(inner, value.get(name), hints, name)
        elif name in value and not checker(inner)(value[name]):
            del fixed[name]
            container = list if isinstance(inner, list | Filled) else dict
            if type(value[name]) is container and not isinstance(inner, str):
                with suppress(CannotFixError):
                    fixed[name] = fix_value(inner, value[name], hints, name)
    return fixed


def _converted(shape: Shape, value: Any) -> Any:
    """Convert a value to the type that the shape wants, such as "7" to 7. Else return None."""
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
