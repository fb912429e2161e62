"""Describe a tool's parameters as JSON Schema, and validate the arguments that a model sends."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from opencode_introspect.errors import InvalidInputError

_TYPE_NAMES = {str: "string", int: "integer", bool: "boolean", list: "array"}
_MAX_TEXT_LENGTH = 10_000


class Parameter(NamedTuple):
    type: type
    description: str = ""
    choices: tuple[str, ...] = ()
    required: bool = False
    #: The range of a number.
    minimum: int = 0
    maximum: int = 1_000_000
    #: Whether the tool's schema has it. One that is left out still works, and saves tokens.
    listed: bool = True

    def schema(self) -> dict[str, Any]:
        # The schema is sent with every request to the model, so empty keys are left out.
        schema: dict[str, Any] = {"type": _TYPE_NAMES[self.type]}
        if self.description:
            schema["description"] = self.description
        if self.type is list:
            schema["items"] = {"type": "string", "enum": list(self.choices)}
        elif self.choices:
            schema["enum"] = list(self.choices)
        return schema

    def validated(self, name: str, value: Any) -> Any:
        """Return the value in this parameter's type, or raise an error that says what is valid."""
        if self.type is int:
            value = _coerce_int(value)
            is_valid = type(value) is int and self.minimum <= value <= self.maximum
            expected = f"a whole number from {self.minimum} to {self.maximum}"
        elif self.type is bool:
            is_valid, expected = type(value) is bool, "true or false"
        elif self.type is list:
            value = _coerce_list(value)
            is_valid = type(value) is list and all(type(item) is str for item in value)
            expected = f"a list of some of {', '.join(self.choices)}"
        elif self.choices:
            is_valid, expected = value in self.choices, f"one of {', '.join(self.choices)}"
        else:
            value = str(value) if type(value) is int else value
            is_valid = type(value) is str and len(value) <= _MAX_TEXT_LENGTH and "\0" not in value
            expected = f"a string of at most {_MAX_TEXT_LENGTH:,} characters, with no NUL"
        if not is_valid:
            raise InvalidInputError(f"`{name}` must be {expected}, not {value!r:.60}.")
        return value


def _coerce_int(value: Any) -> Any:
    """Convert `"5"` or `5.0` to 5, since models often send those. Return other values as is."""
    if type(value) is str and value.removeprefix("-").isdecimal() and len(value) < 20:
        return int(value)
    return int(value) if type(value) is float and value.is_integer() else value


def _coerce_list(value: Any) -> Any:
    """Convert a list that a model sent as text, such as `a,b` or `["a","b"]`."""
    return re.findall(r"[^\s,\[\]\"']+", value[:_MAX_TEXT_LENGTH]) if type(value) is str else value


def input_schema(parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    """Return the JSON Schema of a tool's input."""
    properties = {name: p.schema() for name, p in parameters.items() if p.listed}
    schema = {"type": "object", "properties": properties}
    required = [name for name, parameter in parameters.items() if parameter.required]
    return schema | {"required": required} if required else schema


def validated_arguments(
    parameters: Mapping[str, Parameter], arguments: Mapping[str, Any]
) -> dict[str, Any]:
    """Validate a call's arguments.

    Some models fill in every parameter, so null, "" and [] count as not given.
    """
    arguments = {name: value for name, value in arguments.items() if value not in (None, "", [])}
    advice = f"The arguments are: {', '.join(parameters)}."
    if unknown := arguments.keys() - parameters.keys():
        raise InvalidInputError(f"There is no argument {min(unknown)!r:.60}. {advice}")
    for name, parameter in parameters.items():
        if parameter.required and name not in arguments:
            raise InvalidInputError(f"`{name}` is required, and cannot be empty. {advice}")
    return {name: parameters[name].validated(name, value) for name, value in arguments.items()}
