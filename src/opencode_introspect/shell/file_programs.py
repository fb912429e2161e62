"""The programs that change the files named in their arguments, in POSIX shells and on Windows.

This is apart from `runners` so that indexing can use it without loading the parser.
"""

REMOVERS = ("rm", "rmdir", "rd", "del", "ri", "unlink", "remove-item")
MOVERS = ("mv", "move", "move-item", "ren", "rename-item")
COPIERS = ("cp", "copy", "copy-item")
WRITERS = ("tee", "touch", "set-content", "add-content", "out-file")
#: These edit files when an option says so.
EDITORS = ("sed", "perl", "yq")

ALL = frozenset((*REMOVERS, *MOVERS, *COPIERS, *WRITERS, *EDITORS))
