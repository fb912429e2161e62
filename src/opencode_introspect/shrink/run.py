"""Check the options of `shrink`, and pass it on to the app."""

import os
from datetime import UTC, datetime

from opencode_introspect import apps
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model.filters import When, start_millis
from opencode_introspect.shrink.results import ShrinkReport
from opencode_introspect.workspace.workspace import Workspace


def shrink(
    workspace: Workspace, *, older_than: When | None, work_dir: str | None, apply: bool
) -> ShrinkReport:
    """Shrink the store of the app that has a database."""
    before = start_millis(older_than, datetime.now(UTC), end=False)
    if work_dir is not None:
        if not os.path.isdir(os.path.expanduser(work_dir)):
            raise InvalidInputError(
                f"{work_dir!r} is not a folder. Give --work-dir a folder on a disk that has room."
            )
        work_dir = os.path.realpath(os.path.expanduser(work_dir))
    return apps.with_database().shrink(workspace, before=before, work_dir=work_dir, apply=apply)
