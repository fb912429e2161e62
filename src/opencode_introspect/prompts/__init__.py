"""List what the user typed, and mark the prompts that follow an interruption or an undo."""
