"""Jinja filters that only the viewer's templates use."""

from opencode_introspect.usage.results import UsageRow


def number(value: int) -> str:
    return f"{value:,}"


def percent(value: float) -> str:
    """Format a length from 0 to 100 for SVG."""
    return f"{value:.2f}%"


def code_in_words(code: str) -> str:
    """Turn the code of a finding, such as `stuck-loop`, into words."""
    return code.replace("-", " ")


def share_of(row: UsageRow, total: UsageRow) -> float:
    """Return a row's share of the money, from 0 to 100. If nothing has a price, use tokens."""
    if dollars := total.cost + (total.estimate or 0):
        return 100 * (row.cost + (row.estimate or 0)) / dollars
    return 100 * sum(row.tokens) / (sum(total.tokens) or 1)


FILTERS = {function.__name__: function for function in (number, percent, code_in_words, share_of)}
