"""Give a tool call the names of another app, because a model imitates its earlier calls."""

import re
from collections.abc import Sequence

from opencode_introspect.model.session import Part
from opencode_introspect.recovery.refused_texts import valid_name
from opencode_introspect.resume.results import ToolNames

_LONGEST_NAME = 64


def translate(call: Part, source: Sequence[ToolNames], target: Sequence[ToolNames]) -> Part:
    """Rename a call's tool and arguments. A tool that the target lacks keeps its names."""
    spellings = [names for names in source if names.own == call.tool]
    counterpart = next((t for t in target if spellings and t.common == spellings[0].common), None)
    if counterpart is None:
        return call._replace(tool=_accepted_name(call.tool or ""))
    renamed = {
        own: counterpart.arguments.get(common, own)
        for names in spellings
        for common, own in names.arguments.items()
    }
    arguments = {renamed.get(name, name): value for name, value in call.input.items()}
    return call._replace(tool=counterpart.own, input=arguments)


def _accepted_name(name: str) -> str:
    """Reduce a tool's name to what every provider accepts."""
    plain = valid_name(name)
    return (plain if re.match("[A-Za-z_]", plain) else f"tool_{plain}")[:_LONGEST_NAME]
