"""Reword an error for a model, which calls tools and cannot pass command-line options."""

import re

from opencode_introspect.render.error_advice import cause_and_advice, mentions_option

#: Advice for the command line, and the same advice for the tools.
_REWORDINGS = {
    r"leave out --regex": 'give mode="literal"',
    r"`?ocin (list|search|doctor)\b(?: TEXT| \"[^\"]*\")?`?(?! --)": r"the \1 tool",
    r"`?ocin show (\w+)`?": r'the read tool with session="\1"',
}


def reword_for_agent(message: str) -> str:
    """Rewrite advice to name tools, and drop advice that still needs a command-line option."""
    # The cause may quote the model's own input, so it is never changed.
    result, advice = cause_and_advice(message)
    for sentence in advice:
        for pattern, replacement in _REWORDINGS.items():
            sentence = re.sub(pattern, replacement, sentence)
        if not mentions_option(sentence):
            result += sentence
    return result
