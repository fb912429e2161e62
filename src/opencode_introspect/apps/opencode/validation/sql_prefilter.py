"""A shape as SQL, so that SQLite finds the few rows worth parsing in Python."""

from opencode_introspect.apps.opencode.validation import shapes
from opencode_introspect.apps.opencode.validation.shapes import Filled, Shape, Tagged, fields

_JSON_TYPES = {
    shapes.TEXT: "= 'text'",
    shapes.OBJECT: "= 'object'",
    shapes.FLAG: "IN ('true', 'false')",
    shapes.NUMBER: "IN ('integer', 'real')",
}


def condition(shape: Shape, document: str, path: str = "$", tag: str | None = None) -> str:
    """SQL that is true only if the value at `path` of a JSON document fits.

    `tag` is the column that holds the outermost choice, where the document does not.
    """
    kind, value = f"json_type({document}, '{path}')", f"json_extract({document}, '{path}')"
    if shape == shapes.COUNT:
        return f"{document} -> '{path}' NOT GLOB '*[^0-9]*'"
    if shape == shapes.MESSAGE_ID:
        return f"{value} GLOB 'msg*'"
    if isinstance(shape, str):
        return f"{kind} {_JSON_TYPES[shape]}"
    if isinstance(shape, set):
        return f"{value} IN ({', '.join(map(repr, sorted(shape)))})"
    if isinstance(shape, Tagged):
        chosen = tag or f"json_extract({document}, '{path}.{shape.tag}')"
        cases = (
            f"WHEN '{n}' THEN {condition(s, document, path)}" for n, s in shape.choices.items()
        )
        return f"CASE {chosen} {' '.join(cases)} END"
    if isinstance(shape, dict):
        return _object(shape, document, path)
    item = "each_" + document.partition(".")[0]
    fits = f"{item}.type {_JSON_TYPES[shape[0]]}" if isinstance(shape[0], str) else ""
    fits = fits or f"{item}.type = 'object' AND {condition(shape[0], f'{item}.value')}"
    misfit = f"SELECT 1 FROM json_each({document}, '{path}') {item} WHERE iif({fits}, 0, 1)"
    empty = "0" if isinstance(shape, Filled) else "1"
    length = f"json_array_length({document}, '{path}')"
    return f"{kind} = 'array' AND iif({length}, NOT EXISTS ({misfit}), {empty})"


def _object(shape: dict[str, Shape], document: str, path: str) -> str:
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
