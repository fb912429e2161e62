"""Make a title from a session's prompts, for a session that has no other."""

from collections.abc import Iterable

from opencode_introspect.apps.claude_code.reading import user_text
from opencode_introspect.model.excerpt import start_of
from opencode_introspect.model.session import Message
from opencode_introspect.support.json_values import Json, label

_LENGTH = 80
_TELLING_WORDS = 3
#: Bytes, because a language without spaces says more with each character.
_TELLING_BYTES = 12
#: How Conductor words a prompt that has nothing but files.
_ONLY_FILES = "The user has attached these files."


def of_prompt(prompt: Message, entry: Json) -> str | None:
    """Return the start of a prompt. For a plan that the user accepted, that is its heading."""
    plan = label(entry.get("planContent")) or ""
    heading = plan.lstrip().partition("\n")[0].lstrip("# ")
    return label(start_of(heading or prompt.text, _LENGTH))


def of_last_prompt(written: str) -> str | None:
    """Return the start of a `lastPrompt`, unless a program wrote it."""
    is_typed = user_text.kind_of({}, written) == "typed" and not written.startswith("<")
    return label(start_of(written, _LENGTH)) if is_typed else None


def is_telling(title: str | None) -> bool:
    """Tell whether a title says more than "hi" or "go on" does."""
    if not title or title.startswith(_ONLY_FILES):
        return False
    is_long = len(title.encode(errors="replace")) >= _TELLING_BYTES
    return is_long or title.startswith("/") or len(title.split()) >= _TELLING_WORDS


def first_telling(titles: Iterable[str | None]) -> str | None:
    """Return the first title that says something, or else the first."""
    given = list(filter(None, titles))
    return next(filter(is_telling, given), given[0] if given else None)
