"""How to start an app on a session."""

from typing import NamedTuple


class Launch(NamedTuple):
    """A program to start, and where."""

    #: The program, and then its arguments. An argument is never more than a plain word.
    arguments: tuple[str, ...]
    directory: str
    #: The variables to add to the environment.
    environment: dict[str, str]

    @property
    def command(self) -> str:
        """The command line, written for the user's shell."""
        from opencode_introspect.support import command_lines

        shell = command_lines.users_shell()
        return command_lines.in_folder(self.directory, self.environment, self.arguments, shell)
