"""Words that several findings and plans share."""

import os
from collections.abc import Collection, Sequence

from opencode_introspect.model.names import short_id
from opencode_introspect.recovery.results import Problem
from opencode_introspect.support import command_lines
from opencode_introspect.support.words import count

RECOVER = "ocin recover"


def count_sessions(ids: Collection[str]) -> str:
    """Count sessions in words, as in "3 sessions"."""
    return count(len(ids), "session")


def list_short_ids(ids: Sequence[str], most: int = 5) -> str:
    """List the first few sessions by their short ids."""
    listed = " ".join(map(short_id, ids[:most]))
    return f"{listed} …" if len(ids) > most else listed


def restore_command(ids: Sequence[str]) -> str:
    """Make the `restore` command for one session, or with a placeholder for several."""
    name = short_id(ids[0]) if len(ids) == 1 else ""
    return f"ocin restore {name if name.isalnum() else 'SESSION'}"


def with_first_step(finding: Problem, command: str) -> Problem:
    """Put a command before a finding's fix. PowerShell 5 has no `&&`, so Windows gets two steps."""
    if os.name == "nt":
        message = f"{finding.message} After the command below, run `{finding.fix}`."
        return finding._replace(message=message, fix=command)
    return finding._replace(fix=f"{command} && {finding.fix}")


def with_variable(finding: Problem, name: str, value: str) -> Problem:
    """Make a finding's fix run with a variable. On Windows, each shell sets one in its own way."""
    quoted = command_lines.quote(value)
    if os.name == "nt":
        message = f"{finding.message} To fix it, set {name} to {quoted}, and run `{finding.fix}`."
        return finding._replace(message=message, fix=None)
    return finding._replace(fix=f"{name}={quoted} {finding.fix}")
