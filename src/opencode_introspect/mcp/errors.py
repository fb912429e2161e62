"""Reword an error for a model that calls tools, and has no command line to put a flag on."""

import re

#: Advice for the command line, and the same advice for the tools.
_IN_TOOLS = {
    r"leave out --regex": 'give mode="literal"',
    r"`?ocin (list|search|doctor)\b(?: TEXT| \"[^\"]*\")?`?(?! --)": r"the \1 tool",
    r"`?ocin show (\w+)`?": r'the read tool with session="\1"',
}
_SENTENCE_START = re.compile(r"(?<=\.)(?=\s+[A-Z])")
_FLAG = re.compile(r"\s--[a-z]")


def reworded(message: str) -> str:
    """The first sentence is the cause, which may quote the caller, and so stays as it is."""
    cause, *advice = _SENTENCE_START.split(message)
    for sentence in advice:
        for command, tool in _IN_TOOLS.items():
            sentence = re.sub(command, tool, sentence)
        if not _FLAG.search(sentence):
            cause += sentence
    return cause
