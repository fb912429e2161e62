"""The Health page: what `doctor` finds."""

from starlette.responses import Response

from opencode_introspect.render.recovery import running_facts, store_facts, verdict
from opencode_introspect.web.request import PageRequest


def page(request: PageRequest) -> Response:
    diagnosis = request.call(request.history.doctor)
    return request.render(
        "health.html",
        diagnosis=diagnosis,
        verdict=verdict(diagnosis),
        store_facts=store_facts,
        running=running_facts(diagnosis),
    )
