"""The Prompts page: what the user typed, by session."""

from starlette.responses import Response

from opencode_introspect.history import PROMPTS_LIMIT
from opencode_introspect.render.prompts import by_session, prompt_marks, shortened
from opencode_introspect.web.request import PageRequest


def page(request: PageRequest) -> Response:
    limit = request.number("limit", PROMPTS_LIMIT)
    prompts = request.call(
        request.history.prompts,
        corrections="corrections" in request.query,
        limit=limit,
        **request.filters,
    )
    return request.render(
        "prompts.html",
        groups=by_session(prompts),
        shown=len(prompts),
        more=0 < limit <= len(prompts),
        marks_of=prompt_marks,
        shortened=shortened,
    )
