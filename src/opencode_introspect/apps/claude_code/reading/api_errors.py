"""Recognise the errors that Claude Code writes in place of a model's answer."""

import re

from opencode_introspect.apps.claude_code.reading.entries import content_of, text_of
from opencode_introspect.apps.claude_code.reading.usage import SYNTHETIC
from opencode_introspect.support.json_values import Json, obj

_ERROR_START = re.compile(
    r"API Error(?::| \(|$)|Claude AI usage limit reached|[\w -]{1,20} limit reached [∙·]"
    r"|You've hit your [\w ]{0,20}limit|You're out of extra usage"
    r"|Prompt is too long|Credit balance is too low|Invalid API key ·"
)


def is_error_text(written: str) -> bool:
    return _ERROR_START.match(written) is not None


def is_error_line(entry: Json) -> bool:
    """Tell whether a line of the model's is an error. A copy by version 1 lacks the flag."""
    if "isApiErrorMessage" in entry:
        return bool(entry["isApiErrorMessage"])
    is_synthetic = obj(entry.get("message")).get("model") == SYNTHETIC
    return is_synthetic and is_error_text(text_of(content_of(entry)))
