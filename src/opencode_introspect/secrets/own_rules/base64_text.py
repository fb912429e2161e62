"""Find text that is encoded as base64, such as a Kubernetes secret or a file from an API."""

import binascii

from opencode_introspect.secrets.own_rules.syntax import Rule

#: What this rule finds is a secret only if there is one in the decoded text.
NAME = "encoded-secret"

# Four characters that decode to three of ASCII text. Words and hashes seldom have several in a row.
_GROUP = r"(?:[CDI-Za-f][AC-HQS-Xgi-nwy-z0-3][ABEFIJMNQRUVYZcdghklopstwx014589][A-Za-z0-9+/])"
_WRAPPED_LINE = rf"(?:{_GROUP}{{15,19}}\r?\n)"

RULE = Rule(
    rf"((?:{_WRAPPED_LINE}+{_GROUP}*|{_GROUP}{{5,}})(?:[A-Za-z0-9+/]{{2,3}}(?:==?|\b))?)",
    accepts=bool,
    name=NAME,
)


def decode(value: bytes) -> bytes:
    """Decode what the rule found. Its padding may be missing."""
    return binascii.a2b_base64(value + b"==")
