"""What `doctor` finds."""

from starlette.responses import Response

from opencode_introspect.render.recovery import store_facts, verdict
from opencode_introspect.web.request import PageRequest


def page(visit: PageRequest) -> Response:
    found = visit.ask(visit.history.doctor)
    return visit.render("health.html", found=found, verdict=verdict(found), store_facts=store_facts)
