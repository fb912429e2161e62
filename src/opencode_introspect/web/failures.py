"""The pages that say why there is no answer."""

import os
import re
import traceback

from starlette.responses import Response

from opencode_introspect.errors import (
    AmbiguousError,
    InvalidInputError,
    NoDataError,
    NotFoundError,
    OcinError,
)
from opencode_introspect.web.request import PageRequest

_STATUSES = {NotFoundError: 404, AmbiguousError: 400, InvalidInputError: 400}
_SENTENCE_START = re.compile(r"(?<=\.)(?=\s+[A-Z])")
_FLAG = re.compile(r"\s--[a-z]")
_COMMAND = re.compile(r"\bocin ([a-z]+)")
_COMMANDS_WITH_A_PAGE = {"list", "search", "show"}


def page(visit: PageRequest, error: Exception) -> Response:
    if isinstance(error, NoDataError):
        return visit.render("no_data.html", message=reworded(error))
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
    if isinstance(error, OcinError | OSError):
        message = reworded(error)
    else:
        message = (
            f"A bug in ocin stopped this page ({type(error).__name__}: {error}). Please report it, "
            "with what `ocin serve` prints when OCIN_DEBUG=1 is set."
        )
        if os.environ.get("OCIN_DEBUG"):
            traceback.print_exception(error)
    return visit.render("failure.html", status=status, message=message)


def reworded(error: Exception) -> str:
    """An error's message without the advice that is meant for the command line."""
    cause, *advice = _SENTENCE_START.split(str(error))
    return cause + "".join(filter(_helps_in_a_browser, advice))


def _helps_in_a_browser(sentence: str) -> bool:
    """A whole command helps, unless a page does its job. A flag on its own does not."""
    if command := _COMMAND.search(sentence):
        return command[1] not in _COMMANDS_WITH_A_PAGE
    return not _FLAG.search(sentence)
