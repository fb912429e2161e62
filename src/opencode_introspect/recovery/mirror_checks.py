"""Report a mirror with which this machine has made no round for too long."""

from collections.abc import Iterator

from opencode_introspect.archive import known_mirrors
from opencode_introspect.archive.store import now
from opencode_introspect.mirror.folder import MirrorFolder
from opencode_introspect.model.times import DAY_MILLIS
from opencode_introspect.recovery.results import Problem
from opencode_introspect.support import command_lines
from opencode_introspect.support.folders import tilde

# The daily timer should have run twice. A mirror that is made by hand gets longer.
_AUTOMATIC_OLD_AFTER_DAYS = 2
_MANUAL_OLD_AFTER_DAYS = 7


def findings(archive_path: str) -> Iterator[Problem]:
    for path, mirror in known_mirrors.load(archive_path).items():
        days = (now() - mirror.last_round) // DAY_MILLIS
        old_after = _AUTOMATIC_OLD_AFTER_DAYS if mirror.automatic else _MANUAL_OLD_AFTER_DAYS
        if days < old_after:
            continue
        message = f"The last mirror to {tilde(path)} was {days:,} days ago."
        if not mirror.last_round:
            message = f"Nothing has been mirrored to {tilde(path)} yet."
        if not MirrorFolder(path).exists():
            message += " The mirror is not there now. Its disk may not be mounted."
        has_stopped = mirror.automatic and mirror.last_round
        yield Problem(
            "mirror-old", "warning" if has_stopped else "info", message, (), command_for(path)
        )


def command_for(path: str) -> str:
    return f"ocin mirror {command_lines.quote(path)}"
