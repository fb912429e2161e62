"""Turn an error into a page that explains it."""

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
from opencode_introspect.render.error_advice import cause_and_advice, mentions_option
from opencode_introspect.web.request import PageRequest

_STATUSES = {NotFoundError: 404, AmbiguousError: 400, InvalidInputError: 400}
_COMMAND = re.compile(r"\bocin ([a-z]+)")
_COMMANDS_WITH_A_PAGE = {"list", "search", "show"}


def page(request: PageRequest, error: Exception) -> Response:
    if isinstance(error, NoDataError):
        return request.render("no_history.html", message=reword_for_viewer(error))
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
    if isinstance(error, OcinError | OSError):
        message = reword_for_viewer(error)
    else:
        message = (
            f"A bug in ocin stopped this page ({type(error).__name__}: {error}). Please report it, "
            "with what `ocin serve` prints when OCIN_DEBUG=1 is set."
        )
        if os.environ.get("OCIN_DEBUG"):
            traceback.print_exception(error)
    return request.render("error.html", status=status, message=message)


def reword_for_viewer(error: Exception) -> str:
    """Return an error's message, without the advice that only helps on the command line."""
    cause, advice = cause_and_advice(str(error))
    return cause + "".join(filter(_helps_in_a_browser, advice))


def _helps_in_a_browser(sentence: str) -> bool:
    """Keep advice to run a command, unless a page does that job. Drop advice to add an option."""
    if command := _COMMAND.search(sentence):
        return command[1] not in _COMMANDS_WITH_A_PAGE
    return not mentions_option(sentence)
