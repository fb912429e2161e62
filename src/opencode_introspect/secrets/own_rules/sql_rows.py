"""Find passwords in the rows of an INSERT. Only the list of columns says which value is one."""

import re
from collections.abc import Iterator

from opencode_introspect.secrets.own_rules import syntax, values
from opencode_introspect.secrets.own_rules.syntax import GAP, PASSWORD, PASSWORD_NAME
from opencode_introspect.secrets.results import Secret

_COLUMN = r"""["`\[]?\w+["`\]]?"""
# The groups are the columns before the password's, and the rows.
_INSERT = (
    rf"""(?i:insert into) [^\s(]+{GAP}\({GAP}((?:{_COLUMN},{GAP})*?)["`\[]?\w*{PASSWORD_NAME}"""
    rf"""["`\]]?(?:,[^()]*)?{GAP}\){GAP}(?i:values)((?:'[^'\n]*'|[^;'"])+)"""
)
_TOKEN = re.compile(rb"'((?:[^']|'')*)'|[(),]")


def _find(data: bytes) -> Iterator[Secret]:
    """Yield the string in the password's column of each row."""
    for insert in syntax.compile_pattern(_INSERT).finditer(data):
        password_column = insert[1].count(b",")
        depth = column = 0
        for token in _TOKEN.finditer(data, *insert.span(2)):
            if token[0] == b"(":
                if depth == 0:  # A new row starts.
                    column = 0
                depth += 1
            elif token[0] == b")":
                depth -= 1
            elif token[0] == b",":
                if depth == 1:
                    column += 1
            elif depth == 1 and column == password_column and values.is_password(token[1]):
                yield Secret(*token.span(1), PASSWORD)


RULE = syntax.CustomRule(_INSERT, _find)
