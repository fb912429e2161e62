"""Split a POSIX or PowerShell command line into the simple commands that it runs."""

import re
from typing import NamedTuple


class Command(NamedTuple):
    """One simple command of a command line."""

    #: The program and its arguments, without quotes.
    words: tuple[str, ...]
    #: What joins it to the next one: `&&`, `||`, `|`, `&` or `;`. Empty for the last.
    operator: str = ""
    #: The files that its output is redirected to. A target such as `/dev/null` is "".
    writes: tuple[str, ...] = ()
    #: The text of its here-document.
    heredoc: str = ""
    #: The offset of each `(` around it. A `cd` has no effect outside its subshell.
    subshells: tuple[int, ...] = ()
    #: Its output is added to the end of those files.
    appends: bool = False


def _token_pattern(word: str, groups: str) -> re.Pattern[str]:
    """Build a shell's tokenizer from its patterns for a piece of a word and for a bracket."""
    return re.compile(
        rf"""(?P<skip>[ \t\r]+|[\\`]\r?\n|\#[^\n]*|\d?>&[\d-])
        |(?P<redirect>[\d&*]?>>?|<<<|<(?!<))
        |(?P<join>&&|\|\||\|&?|[;&\n])
        |(?P<group>{groups})
        |(?P<word>(?:{word})++)""",
        re.VERBOSE | re.DOTALL,
    )


# An unclosed quote runs to the end, so that quoted text is never taken for a command.
_POSIX_QUOTED = r"""'[^']*+'?|"(?:[^"\\]|\\.)*+"?|\\[^\n]"""
_WINDOWS_QUOTED = r"""@'\r?\n.*?(?:\n'@|\Z)|@"\r?\n.*?(?:\n"@|\Z)|'[^']*+'?|"(?:[^"`]|`.)*+"?"""
_POSIX = _token_pattern(rf"""{_POSIX_QUOTED}|[^\s;&|<>()'"\\`]""", r"[()`]|[{}](?=[\s;]|$)")
_WINDOWS = _token_pattern(
    rf"""{_WINDOWS_QUOTED}|\$\{{[^}}\s]{{0,99}}\}}|[^\s;&|<>(){{}}'"`]|`[^\r\n]""", "[(){}]"
)
_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*\\?(['"]?)([A-Za-z_]\w*)\1""")
# PowerShell 5 has no `&&`, so agents write these instead.
_IF_IT_WORKED = re.compile(
    r"""[;\n]\s{0,9}if\s?\(\s?(?:(?:\$\?|\$LASTEXITCODE\s-eq\s0)\s?\)\s?\{
    |(?:-not\s\$\?|!\$\?|\$LASTEXITCODE(?:\s-ne\s0)?)\s?\)\s?\{\s?(?:exit|throw)[^}]{0,99}\})""",
    re.VERBOSE | re.IGNORECASE,
)
# A line with more commands is a pasted file, so only its start is read.
_MAX_COMMANDS = 200
_DEEPEST_SUBSHELL = 8
_HEREDOC_WORD = "\0fed"
_NOT_FILES = ("/dev/null", "$null", "nul", "/dev/stderr", "/dev/stdout")


def split(line: str, *, windows: bool = False) -> list[Command]:
    """Split a command line into its simple commands.

    With `windows`, a backslash is part of a path, and the escape character is the backtick.
    """
    line, documents = _without_heredocs(line.replace("\0", ""))
    if "if" in line:
        line = _IF_IT_WORKED.sub(" && ", line)
    commands: list[Command] = []
    words: list[str] = []
    writes: list[str] = []
    subshells: list[int] = []
    heredoc = redirect = ""
    appends = False

    def end_command(operator: str) -> None:
        nonlocal heredoc, appends
        if words:
            commands.append(
                Command(
                    words=tuple(words),
                    operator=operator,
                    writes=tuple(writes),
                    heredoc=heredoc,
                    subshells=tuple(subshells[:_DEEPEST_SUBSHELL]),
                    appends=appends,
                )
            )
        elif commands and not commands[-1].operator:  # It follows a closing bracket.
            commands[-1] = commands[-1]._replace(operator=operator)
        words.clear()
        writes.clear()
        heredoc, appends = "", False

    for token in (_WINDOWS if windows else _POSIX).finditer(line):
        kind, text = token.lastgroup, token[0]
        if len(commands) == _MAX_COMMANDS:
            break
        if kind == "word" and text.startswith(_HEREDOC_WORD):
            heredoc = documents[int(text.removeprefix(_HEREDOC_WORD))]
        elif kind == "word":
            word = _unquoted(text, windows)
            if not redirect:
                words.append(word)
            elif ">" in redirect and redirect[0] != "2":
                writes.append("" if word.lower() in _NOT_FILES else word)
                appends = redirect.endswith(">>")
            redirect = ""
        elif kind == "redirect":
            redirect = text
        elif kind == "group":
            end_command("" if text in ")}" else ";")
            if text == "(":
                subshells.append(token.start())
            elif text == ")" and subshells:
                subshells.pop()
        elif kind == "join" and (words or text != "&"):  # PowerShell calls a program with `&`.
            end_command({"\n": ";", "|&": "|"}.get(text, text))
    end_command("")
    if commands and commands[-1].operator == ";":
        commands[-1] = commands[-1]._replace(operator="")
    return commands


def _without_heredocs(line: str) -> tuple[str, list[str]]:
    """Replace each here-document with a numbered word. Return the new line and the documents."""
    if "<<" not in line:
        return line, []
    kept: list[str] = []
    documents: list[str] = []
    rows = iter(line.split("\n"))
    endings = {row.strip() for row in line.split("\n")}
    for row in rows:
        if (match := _HEREDOC.search(row)) and (match[2] in endings or match[2] == "EOF"):
            body = []
            for body_row in rows:
                if body_row.strip() == match[2]:
                    break
                body.append(body_row)
            row = f"{row[: match.start()]} {_HEREDOC_WORD}{len(documents)} {row[match.end() :]}"
            documents.append("\n".join(body))
        kept.append(row)
    return "\n".join(kept), documents


def _unquoted(word: str, windows: bool) -> str:
    def without_quotes(match: re.Match[str]) -> str:
        text = match[0]
        if text[0] == "\\":
            return text[1]
        return text[2:-2] if text[0] == "@" else text[1:].removesuffix(text[0])

    if "'" in word or '"' in word or "\\" in word:
        return re.sub(
            _WINDOWS_QUOTED if windows else _POSIX_QUOTED, without_quotes, word, flags=re.DOTALL
        )
    return word
