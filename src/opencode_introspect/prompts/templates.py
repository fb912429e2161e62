"""Recognize a prompt that an app made from the template of one of the user's slash commands."""

from opencode_introspect import apps
from opencode_introspect.prompts.results import CommandTemplate

# The user may well have typed a shorter text by hand.
_MIN_FIXED_LENGTH = 30


class _Matcher:
    """Matches prompts against one template."""

    def __init__(self, template: CommandTemplate) -> None:
        self._template = template
        fixed = "".join(template.pieces)
        self.fixed_length = len(fixed.strip())
        self._longest_piece = max(template.pieces, key=len).strip()
        self._leading_space = fixed.removesuffix(fixed.lstrip())
        self._trailing_space = fixed.removeprefix(fixed.rstrip())

    def command(self, text: str) -> str | None:
        """Return the command that gives a prompt, or None if the prompt does not fit."""
        if self._longest_piece not in text:  # This quickly rules out most.
            return None
        # The app trims the prompt. So put back the space that an empty gap at either end leaves.
        untrimmed = self._leading_space + text + self._trailing_space
        fillings = _fillings(untrimmed, self._template.pieces)
        if fillings is None:
            return None
        filled = zip(self._template.gaps, fillings, strict=True)
        arguments = {gap: filling for gap, filling in filled if gap is not None and filling}
        return " ".join([f"/{self._template.name}", *(arguments[n] for n in sorted(arguments))])


class TemplateFinder:
    """Reads the templates of each app and folder once, and matches prompts against them."""

    def __init__(self) -> None:
        self._matchers: dict[tuple[str, str], list[_Matcher]] = {}

    def as_typed(self, text: str, app: str, folder: str) -> str:
        """Return the command that gave a prompt, or else the prompt. `folder` may be ""."""
        for matcher in self._matchers_for(app, folder):
            if command := matcher.command(text):
                return command
        return text

    def _matchers_for(self, app: str, folder: str) -> list[_Matcher]:
        """List a project's matchers and then the user's, each with the longest template first."""
        if (app, folder) not in self._matchers:
            matchers = map(_Matcher, apps.named(app).command_templates(folder))
            own = [matcher for matcher in matchers if matcher.fixed_length >= _MIN_FIXED_LENGTH]
            own.sort(key=lambda matcher: matcher.fixed_length, reverse=True)
            self._matchers[app, folder] = own + (self._matchers_for(app, "") if folder else [])
        return self._matchers[app, folder]


def _fillings(text: str, pieces: tuple[str, ...]) -> list[str] | None:
    """Return the text between each two pieces, or None if a text does not have them in order."""
    first, *middle, last = pieces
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
