"""Exchange history with other machines through a shared folder. See docs/mirror.md."""
