"""Properties of the HTML that the viewer and the export share."""

import difflib
import random
from html.parser import HTMLParser

from opencode_introspect import History
from opencode_introspect.model.session import FileAction
from opencode_introspect.render.html import code, diffs, prose
from opencode_introspect.render.html.export_page import page
from opencode_introspect.render.terminal import safe
from opencode_introspect.web import charts
from support.home import rounds

PIECES = (
    *("<script>", "</b>", '"', "'", "&amp;", "&#106;", "[a](", "![a](", ")", "<", ">", "`", "```"),
    *("javascript:x", "JaVa\tScript:x", "https://a.invalid/", "//a.invalid", " onload=x", "\\"),
    *("\n", "\n\n", "# ", "> ", "- ", "|a|b|\n|-:|-|\n", "**", "py", "def f(x):", '"""', "\t"),
    *("\x00", "\ud800", "\r", "\ufeff", "协议", " "),
)
TAGS = "p a em strong s code pre span br hr ul ol li blockquote h3 h4 h5 h6".split()
TAGS += "table thead tbody tr th td".split()


class Parsed(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(str(markup))
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def noise(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(25)))


def test_markdown_makes_only_harmless_tags_and_web_links():
    rng = random.Random(1)
    for _ in rounds(1500):
        for tag, attributes in Parsed(prose.markdown(noise(rng))).tags:
            assert tag in TAGS
            assert attributes.keys() <= {"class", "href", "title", "rel", "target", "tabindex"}
            assert attributes.get("href", "https://").startswith("https://")


def test_markdown_loses_no_text_however_deep_or_long():
    for text in ("> " * 500 + "needle", "[a]: https://needle.invalid", "[" * 100_000 + "needle"):
        assert "needle" in Parsed(prose.markdown(text)).text


def test_colouring_never_changes_the_text():
    rng = random.Random(2)
    for _ in rounds(300):
        text, language = noise(rng), rng.choice(("py", "console", "html", "md", "raw", "??"))
        assert Parsed(code.coloured(text, language)).text == safe(text)


def test_a_diff_row_is_the_line_that_its_number_names():
    rng = random.Random(3)
    for _ in rounds(300):
        old = [f"value_{n} = '<{rng.randrange(9)}>'" for n in range(rng.randrange(30))]
        new = [line + " + 1" * (rng.random() < 0.2) for line in old if rng.random() < 0.9]
        lines = list(difflib.unified_diff(old, new, lineterm="", n=1))[2:]
        rows = [
            r for r in diffs.rows(FileAction("a.py", "edit", "\n".join(lines))) if r.kind != "note"
        ]
        assert len(rows) == sum(not line.startswith("@@") for line in lines)
        for row in rows:
            assert Parsed(row.html).text == (old if row.kind == "removed" else new)[row.number - 1]


def test_bars_stay_inside_their_chart_and_in_proportion():
    rng = random.Random(4)
    for _ in rounds(300):
        size = 10 ** rng.uniform(-8, 12)
        values = [(rng.random() * size, rng.random() * size) for _ in range(rng.randrange(1, 40))]
        chart = charts.chart([charts.ChartColumn("", pair, "", None) for pair in values], repr)
        top = float(chart.grid[-1][1])
        for bar, pair in zip(chart.bars, values, strict=True):
            assert bar.pieces[-1][0] > -1e-6
            assert abs(100 - bar.pieces[-1][0] - 100 * sum(pair) / top) < 1e-6


def test_an_exported_page_holds_each_message_of_each_session_once(recorded):
    with History.open() as history:
        transcripts = [history.show(session.id) for session in history.list(limit=0)]
    shown = [found["id"] for tag, found in Parsed(page(transcripts, None)).tags if tag == "article"]
    assert sorted(shown) == sorted(m.id for t in transcripts for m in t.messages + t.queued)
