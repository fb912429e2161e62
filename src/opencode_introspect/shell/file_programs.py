"""The programs that are given files to change, in POSIX shells, cmd and PowerShell."""

REMOVERS = ("rm", "rmdir", "rd", "del", "ri", "unlink", "remove-item")
MOVERS = ("mv", "move", "move-item", "ren", "rename-item")
COPIERS = ("cp", "copy", "copy-item")
WRITERS = ("tee", "touch", "set-content", "add-content", "out-file")
#: These edit files when an option says so.
EDITORS = ("sed", "perl", "yq")

ALL = frozenset((*REMOVERS, *MOVERS, *COPIERS, *WRITERS, *EDITORS))
