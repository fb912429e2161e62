"""Sessions as HTML. The viewer and the HTML export share these templates."""

from collections.abc import Sequence

from markupsafe import Markup

from opencode_introspect.model.session import Transcript
from opencode_introspect.render.html.environment import environment, stylesheet
from opencode_introspect.render.html.family import Family


def page(transcripts: Sequence[Transcript], masked: int | None) -> str:
    """One page that needs no other file and runs no script: a session, then its subagents.

    `masked` is how many secrets were masked in them, or None if none were looked for.
    """
    template = environment().get_template("export.html")
    return template.render(family=Family(transcripts), masked=masked, style=Markup(stylesheet()))
