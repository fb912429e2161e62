"""Say how to continue a session in OpenCode."""

from opencode_introspect.model.launch import Launch
from opencode_introspect.model.session import Session


def resume_command(session: Session, database: str | None = None) -> str | None:
    """Return the shell command that continues a session, if OpenCode has it."""
    start = launch(session, store=database, program=None)
    return start.command if start else None


def launch(session: Session, *, store: str | None, program: str | None) -> Launch | None:
    """Return None if OpenCode no longer has the session: given its id, 2.x would start a new one.

    `store` is where the session is, if OpenCode would not look there by itself.
    """
    is_plain_id = session.id.isascii() and session.id.replace("_", "").isalnum()
    if not (session.resumable and is_plain_id):
        return None
    if program:
        from opencode_introspect.apps.opencode.program import find

        program = find(program)
    return Launch(
        arguments=(program or "opencode", "--session", session.id),
        directory=session.directory,
        environment={"OPENCODE_DB": store} if store and store.endswith(".db") else {},
    )
