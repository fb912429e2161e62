"""One module for each command, imported only when that command runs.

A module's docstring is its help, and `EXAMPLES` follows it. `configure(parser)` adds its arguments,
and `run(args, history, console)` returns its exit status.
"""

#: The commands by the question that they answer, in the order of the help.
GROUPS = {
    "What did we do, and where was that?": ("list", "show", "search", "prompts", "files", "serve"),
    "Can I carry on with it?": ("resume",),
    "Was the work any good, and what did it cost?": ("review", "usage"),
    "Where did my sessions go? Can I have them back?": (
        "doctor",
        "recover",
        "restore",
        "move",
        "salvage",
        "shrink",
        "undo",
    ),
    "Manage the archive": ("sync", "backup", "mirror", "forget"),
    "Use the history in other programs": ("export", "sql", "mcp"),
    "Set up": ("install", "uninstall", "completion"),
}
NAMES = tuple(name for names in GROUPS.values() for name in names)
