"""Recognize a prompt that an app made from the template of one of the user's slash commands."""

from opencode_introspect import apps
from opencode_introspect.prompts.results import CommandTemplate

# The user may well have typed a shorter text by hand.
_MIN_FIXED_LENGTH = 30


class TemplateFinder:
    """Reads the templates of each app and folder once, and matches prompts against them."""

    def __init__(self) -> None:
        self._templates: dict[tuple[str, str], list[CommandTemplate]] = {}

    def as_typed(self, text: str, app: str, folder: str) -> str:
        """Return the command that gave a prompt, or else the prompt. `folder` may be ""."""
        for template in self._templates_for(app, folder):
            if (fillings := _fillings(text, template)) is not None:
                filled = zip(template.gaps, fillings, strict=True)
                arguments = {gap: filling for gap, filling in filled if gap is not None and filling}
                return " ".join([f"/{template.name}", *(arguments[n] for n in sorted(arguments))])
        return text

    def _templates_for(self, app: str, folder: str) -> list[CommandTemplate]:
        """List a project's templates and then the user's, each with the longest first."""
        if (app, folder) not in self._templates:
            own = apps.named(app).command_templates(folder)
            own = [template for template in own if template.fixed_length >= _MIN_FIXED_LENGTH]
            own.sort(key=lambda template: template.fixed_length, reverse=True)
            self._templates[app, folder] = own + (self._templates_for(app, "") if folder else [])
        return self._templates[app, folder]


def _fillings(text: str, template: CommandTemplate) -> list[str] | None:
    """Return the text in each gap of a template, or None if a prompt does not fit it."""
    if template.pieces[0].strip() not in text:  # This quickly rules out most.
        return None
    # The app trims the prompt. So put back the space that an empty gap at either end leaves.
    fixed = "".join(template.pieces)
    text = fixed.removesuffix(fixed.lstrip()) + text + fixed.removeprefix(fixed.rstrip())
    first, *middle, last = template.pieces
    rest = text.removeprefix(first)
    if not (text.startswith(first) and rest.endswith(last)):
        return None
    rest = rest.removesuffix(last)
    fillings = []
    for piece in middle:
        if piece not in rest:
            return None
        filling, _, rest = rest.partition(piece) if piece else (rest, "", "")
        fillings.append(filling.strip())
    return [*fillings, rest.strip()]
