"""Split a POSIX or PowerShell command line into the simple commands that it runs."""

import re
from typing import NamedTuple


class Command(NamedTuple):
    #: Without their quotes.
    words: tuple[str, ...]
    #: What joins it to the next one: `&&`, `||`, `|`, `&` or `;`. Empty for the last.
    then: str = ""
    #: The files that its output is sent to.
    writes: tuple[str, ...] = ()
    #: Its here-document.
    fed: str = ""
    #: Where each subshell around it opens. A `cd` does not outlast its subshell.
    subshells: tuple[int, ...] = ()
    #: Its output is added to the end of those files.
    appends: bool = False


def _tokens(word: str, groups: str) -> re.Pattern[str]:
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
_POSIX = _tokens(rf"""{_POSIX_QUOTED}|[^\s;&|<>()'"\\`]""", r"[()`]|[{}](?=[\s;]|$)")
_WINDOWS = _tokens(
    rf"""{_WINDOWS_QUOTED}|\$\{{[^}}\s]{{0,99}}\}}|[^\s;&|<>(){{}}'"`]|`[^\r\n]""", "[(){}]"
)
_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*\\?(['"]?)([A-Za-z_]\w*)\1""")
# PowerShell 5 has no `&&`, and these stand in for it.
_IF_IT_WORKED = re.compile(
    r"""[;\n]\s{0,9}if\s?\(\s?(?:(?:\$\?|\$LASTEXITCODE\s-eq\s0)\s?\)\s?\{
    |(?:-not\s\$\?|!\$\?|\$LASTEXITCODE(?:\s-ne\s0)?)\s?\)\s?\{\s?(?:exit|throw)[^}]{0,99}\})""",
    re.VERBOSE | re.IGNORECASE,
)
# A line with more is a pasted file, and only its start is read.
_MOST_COMMANDS = 200
_DEEPEST = 8
_FED = "\0fed"
_NOWHERE = ("/dev/null", "$null", "nul", "/dev/stderr", "/dev/stdout")


def split(line: str, *, windows: bool = False) -> list[Command]:
    """On Windows a backslash is part of a path, and a backtick escapes."""
    line, documents = _without_heredocs(line.replace("\0", ""))
    if "if" in line:
        line = _IF_IT_WORKED.sub(" && ", line)
    commands: list[Command] = []
    words: list[str] = []
    writes: list[str] = []
    subshells: list[int] = []
    fed = redirect = ""
    appends = False

    def close(then: str) -> None:
        nonlocal fed, appends
        if words:
            commands.append(
                Command(
                    tuple(words), then, tuple(writes), fed, tuple(subshells[:_DEEPEST]), appends
                )
            )
        elif commands and not commands[-1].then:  # It follows a closing bracket.
            commands[-1] = commands[-1]._replace(then=then)
        words.clear()
        writes.clear()
        fed, appends = "", False

    for token in (_WINDOWS if windows else _POSIX).finditer(line):
        kind, text = token.lastgroup, token[0]
        if len(commands) == _MOST_COMMANDS:
            break
        if kind == "word" and text.startswith(_FED):
            fed = documents[int(text.removeprefix(_FED))]
        elif kind == "word":
            word = _unquoted(text, windows)
            if not redirect:
                words.append(word)
            elif ">" in redirect and redirect[0] != "2":
                writes.append("" if word.lower() in _NOWHERE else word)
                appends = redirect.endswith(">>")
            redirect = ""
        elif kind == "redirect":
            redirect = text
        elif kind == "group":
            close("" if text in ")}" else ";")
            if text == "(":
                subshells.append(token.start())
            elif text == ")" and subshells:
                subshells.pop()
        elif kind == "join" and (words or text != "&"):  # PowerShell calls a program with `&`.
            close({"\n": ";", "|&": "|"}.get(text, text))
    close("")
    if commands and commands[-1].then == ";":
        commands[-1] = commands[-1]._replace(then="")
    return commands


def _without_heredocs(line: str) -> tuple[str, list[str]]:
    """The line with a numbered word in place of each here-document, and those documents."""
    if "<<" not in line:
        return line, []
    kept: list[str] = []
    documents: list[str] = []
    rows = iter(line.split("\n"))
    endings = {row.strip() for row in line.split("\n")}
    for row in rows:
        if (found := _HEREDOC.search(row)) and (found[2] in endings or found[2] == "EOF"):
            body = []
            for inner in rows:
                if inner.strip() == found[2]:
                    break
                body.append(inner)
            row = f"{row[: found.start()]} {_FED}{len(documents)} {row[found.end() :]}"
            documents.append("\n".join(body))
        kept.append(row)
    return "\n".join(kept), documents


def _unquoted(word: str, windows: bool) -> str:
    def bare(found: re.Match[str]) -> str:
        text = found[0]
        if text[0] == "\\":
            return text[1]
        return text[2:-2] if text[0] == "@" else text[1:].removesuffix(text[0])

    if "'" in word or '"' in word or "\\" in word:
        return re.sub(_WINDOWS_QUOTED if windows else _POSIX_QUOTED, bare, word, flags=re.DOTALL)
    return word
