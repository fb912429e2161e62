"""Recognize a prompt that an app made from the template of one of the user's slash commands."""

from collections.abc import Iterable

from opencode_introspect.prompts.results import CommandTemplate

# The user may well have typed a shorter text by hand.
_MIN_FIXED_LENGTH = 30


def as_typed(text: str, templates: Iterable[CommandTemplate]) -> str:
    """Return the command that gave a prompt, or else the prompt. The longest template wins."""
    for template in sorted(templates, key=lambda template: -template.fixed_length):
        if template.fixed_length < _MIN_FIXED_LENGTH:
            break
        fillings = _fillings(text, template)
        if fillings is not None:
            filled = zip(template.gaps, fillings, strict=True)
            arguments = {gap: filling for gap, filling in filled if gap is not None and filling}
            return " ".join([f"/{template.name}", *(arguments[gap] for gap in sorted(arguments))])
    return text


def _fillings(text: str, template: CommandTemplate) -> list[str] | None:
    """Return the text in each gap of a template, or None if a prompt does not fit it."""
    first, *middle, last = template.pieces
    # The app trims the prompt, so the space beside an empty gap may be missing.
    first, last = first.strip(), last.strip()
    rest = text.removeprefix(first)
    if not (text.startswith(first) and rest.endswith(last)):
        return None
    rest = rest.removesuffix(last)
    fillings = []
    for piece in middle:
        separator = piece if piece in rest else piece.strip()
        if separator not in rest:
            return None
        filling, _, rest = rest.partition(separator) if separator else (rest, "", "")
        fillings.append(filling.strip())
    return [*fillings, rest.strip()]
