"""A tool's parameters: their schema, and the check of what a model sent."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from opencode_introspect.errors import InvalidInputError

_TYPE_NAMES = {str: "string", int: "integer", bool: "boolean", list: "array"}
_LONGEST_TEXT = 10_000


class Parameter(NamedTuple):
    type: type
    about: str = ""
    choices: tuple[str, ...] = ()
    required: bool = False
    least: int = 0
    most: int = 1_000_000

    def schema(self) -> dict[str, Any]:
        # Every word here is paid for in each of the model's requests.
        optional: dict[str, Any] = {"description": self.about, "enum": list(self.choices)}
        if self.type is list:
            optional["items"] = {"type": "string", "enum": optional.pop("enum")}
        return {"type": _TYPE_NAMES[self.type]} | {k: v for k, v in optional.items() if v}

    def checked(self, name: str, value: Any) -> Any:
        if self.type is int:
            value = _whole_number(value)
            is_valid = type(value) is int and self.least <= value <= self.most
            valid = f"a whole number from {self.least} to {self.most}"
        elif self.type is bool:
            is_valid, valid = type(value) is bool, "true or false"
        elif self.type is list:
            value = _names(value)
            is_valid = type(value) is list and all(type(item) is str for item in value)
            valid = f"a list of some of {', '.join(self.choices)}"
        elif self.choices:
            is_valid, valid = value in self.choices, f"one of {', '.join(self.choices)}"
        else:
            value = str(value) if type(value) is int else value
            is_valid = type(value) is str and len(value) <= _LONGEST_TEXT and "\0" not in value
            valid = f"a string of at most {_LONGEST_TEXT:,} characters, with no NUL"
        if not is_valid:
            raise InvalidInputError(f"`{name}` must be {valid}, not {value!r:.60}.")
        return value


def _whole_number(value: Any) -> Any:
    """Models often quote a number."""
    if type(value) is str and value.removeprefix("-").isdecimal() and len(value) < 20:
        return int(value)
    return int(value) if type(value) is float and value.is_integer() else value


def _names(value: Any) -> Any:
    """Models also send a list as text: `a,b`, or its JSON."""
    return re.findall(r"[^\s,\[\]\"']+", value[:_LONGEST_TEXT]) if type(value) is str else value


def input_schema(parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    schema = {"type": "object", "properties": {n: p.schema() for n, p in parameters.items()}}
    required = [name for name, parameter in parameters.items() if parameter.required]
    return schema | {"required": required} if required else schema


def checked(parameters: Mapping[str, Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """Some models fill in every parameter, so null, "" and [] count as left out."""
    given = {name: value for name, value in given.items() if value not in (None, "", [])}
    valid = f"The arguments are: {', '.join(parameters)}."
    if unknown := given.keys() - parameters.keys():
        raise InvalidInputError(f"There is no argument {min(unknown)!r:.60}. {valid}")
    for name, parameter in parameters.items():
        if parameter.required and name not in given:
            raise InvalidInputError(f"`{name}` is required, and cannot be empty. {valid}")
    return {name: parameters[name].checked(name, value) for name, value in given.items()}
