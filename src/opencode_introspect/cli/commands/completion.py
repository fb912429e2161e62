"""Print a shell's tab-completion script."""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli.console import Console
from opencode_introspect.history import History

EXAMPLES = (
    "ocin completion bash > ~/.local/share/bash-completion/completions/ocin",
    "ocin completion zsh > ~/.zfunc/_ocin",
    "ocin completion fish > ~/.config/fish/completions/ocin.fish",
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "shell", choices=("bash", "zsh", "fish", "powershell", "tcsh"), help="the shell"
    )


def run(args: Namespace, history: History, console: Console) -> int:
    import shtab

    from opencode_introspect.cli.parser import full_parser

    console.write(shtab.complete(full_parser(), args.shell) + "\n")
    return 0
