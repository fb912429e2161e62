"""Recognise the errors that Claude Code writes in place of a model's answer."""

import re

from opencode_introspect.apps.claude_code.reading.entries import content_of, text_of
from opencode_introspect.apps.claude_code.reading.usage import is_synthetic
from opencode_introspect.support.json_values import Json

_ERROR_START = re.compile(
    r"API Error(?::| \(|$)|Claude AI usage limit reached|[\w -]{1,20} limit reached [∙·]"
    r"|You've hit your [\w ]{0,20}limit|You're out of extra usage"
    # A title may start with these words too, but goes on with words of its own.
    r"|(?:Prompt is too long|Credit balance is too low)(?! \w)|Invalid API key ·"
)


def is_error_text(written: str) -> bool:
    return _ERROR_START.match(written) is not None


def is_error_line(entry: Json) -> bool:
    """Tell whether a reply is an error. Version 1 drops the flag when it copies one to a fork."""
    if "isApiErrorMessage" in entry:
        return bool(entry["isApiErrorMessage"])
    return is_synthetic(entry) and is_error_text(text_of(content_of(entry)))
