"""All knowledge of OpenCode. `sources` finds raw records; `reading` turns them into the model."""

#: The name of the app, as the archive and every answer give it.
NAME = "opencode"
