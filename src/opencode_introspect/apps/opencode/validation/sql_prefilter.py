"""Translate a shape to SQL, so that SQLite finds the few rows worth parsing in Python."""

from opencode_introspect.apps.opencode.validation import shapes
from opencode_introspect.apps.opencode.validation.shapes import Filled, Shape, Tagged, fields

_JSON_TYPES = {
    shapes.TEXT: "= 'text'",
    shapes.OBJECT: "= 'object'",
    shapes.FLAG: "IN ('true', 'false')",
    shapes.NUMBER: "IN ('integer', 'real')",
}


def condition(shape: Shape, document: str, path: str = "$", tag: str | None = None) -> str:
    """Return an SQL condition that is true only if the value at `path` fits the shape.

    It may be false or NULL for a valid value, so Python checks those rows again. `document` is the
    SQL for the JSON text. `tag` is the column that holds the outermost tag, if the JSON does not.
    """
    value = f"json_extract({document}, '{path}')"
    if shape == shapes.COUNT:
        return f"{document} -> '{path}' NOT GLOB '*[^0-9]*'"
    if shape == shapes.MESSAGE_ID:
        return f"{value} GLOB 'msg*'"
    if isinstance(shape, str):
        return f"json_type({document}, '{path}') {_JSON_TYPES[shape]}"
    if isinstance(shape, set):
        return f"{value} IN ({', '.join(map(repr, sorted(shape)))})"
    if isinstance(shape, Tagged):
        chosen = tag or f"json_extract({document}, '{path}.{shape.tag}')"
        cases = [
            f"WHEN '{name}' THEN {condition(inner, document, path)}"
            for name, inner in shape.choices.items()
        ]
        return f"CASE {chosen} {' '.join(cases)} END"
    if isinstance(shape, dict):
        return _object_condition(shape, document, path)
    return _list_condition(shape, document, path)


def _list_condition(shape: list[Shape] | Filled, document: str, path: str) -> str:
    inner = shapes.item_shape(shape)
    alias = "each_" + document.partition(".")[0]  # Each level of nesting gets its own alias.
    if isinstance(inner, str):
        fits = f"{alias}.type {_JSON_TYPES[inner]}"
    else:
        fits = f"{alias}.type = 'object' AND {condition(inner, f'{alias}.value')}"
    bad_items = f"SELECT 1 FROM json_each({document}, '{path}') {alias} WHERE iif({fits}, 0, 1)"
    if_empty = "0" if isinstance(shape, Filled) else "1"
    is_array = f"json_type({document}, '{path}') = 'array'"
    length = f"json_array_length({document}, '{path}')"
    return f"{is_array} AND iif({length}, NOT EXISTS ({bad_items}), {if_empty})"


def _object_condition(shape: dict[str, Shape], document: str, path: str) -> str:
    tests = []
    for name, inner, required in fields(shape):
        fits = condition(inner, document, f"{path}.{name}")
        absent = f"json_type({document}, '{path}.{name}') IS NULL"
        if not required and isinstance(inner, str) and inner in _JSON_TYPES:
            fits = f"coalesce({fits}, 1)"  # One look-up, where the general form takes two.
        elif not required:
            fits = f"({absent} OR {fits})"
        tests.append(fits)
    if not any(required for _, _, required in fields(shape)) and path != "$":
        tests.append(condition(shapes.OBJECT, document, path))
    # Inside `iif`, AND and OR stop at the first answer. As a plain value they do not.
    return f"iif({' AND '.join(tests) or 1}, 1, 0)"
