"""Find text in all sessions.

The query is literal and matches without case, also inside words. It covers
titles, prompts, replies, reasoning, attached text, and every tool's input and
output, spilled output included. Each hit starts with a handle that `show`
opens. Exit status 1 means no match.

With --secrets there is no query: it lists the keys, tokens and passwords that
sessions hold, masked, and all of them unless --limit says otherwise.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.history import SEARCH_LIMIT, History
from opencode_introspect.search.results import KINDS, Hit
from opencode_introspect.support import words

EXAMPLES = (
    'ocin search "rate limit"',
    'ocin search --regex "HTTP 4\\d\\d" --in output --tool bash',
    "ocin search --ranked cache stale forecast",
    "ocin search --since 1w --in prompt,reply -- --force",
    "ocin search --secrets",
)
NO_MATCH = 1


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("query", nargs="*", metavar="QUERY", help="the text to find; words are joined by spaces")
    add("-E", "--regex", action="store_true", help="the query is a regular expression (RE2)")
    add("--ranked", action="store_true", help="the query is words; best sessions first")
    add("-s", "--case-sensitive", action="store_true", help="match case too")
    add("--secrets", action="store_true", help="find keys and passwords instead, and mask them")
    add(
        "--in",
        dest="kinds",
        action="append",
        default=[],
        metavar="KINDS",
        help=f"only in these, separated by commas: {', '.join(KINDS)}",
    )
    add("--tool", metavar="NAME", help="only in calls of this tool")
    options.add_limit(parser, SEARCH_LIMIT, "hits")
    parser.set_defaults(limit=None)  # A list of secrets that stopped early would reassure falsely.
    options.add_json(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    if args.secrets:
        hits, what, nothing = _secrets(args, history)
    else:
        args.limit = SEARCH_LIMIT if args.limit is None else args.limit
        hits, what, nothing = _matches(args, history)
    if args.json:
        console.json(hits)
    elif hits:
        from opencode_introspect.render.hits import hit_lines

        console.lines(hit_lines(console.style, hits))
        sessions = words.count(len({hit.session_id for hit in hits}), "session")
        console.hint(f"{what} in {sessions}. Read one: {options.again(args)} show {hits[0].handle}")
        if len(hits) == args.limit:
            console.hint(f"Stopped at {args.limit}; --limit 0 finds all.")
    else:
        console.hint(nothing)
    return 0 if hits else NO_MATCH


def _matches(args: Namespace, history: History) -> tuple[list[Hit], str, str]:
    """The hits, their number in words, and what to say if there are none."""
    query = " ".join(args.query)
    hits = history.search(
        query,
        regex=args.regex,
        ranked=args.ranked,
        case_sensitive=args.case_sensitive,
        kinds=args.kinds,
        tool=args.tool,
        limit=args.limit,
        **options.filters(args),
    )
    several = " " in query.strip() and not (args.ranked or args.regex)
    nothing = "No match." + " To find the words in any order, add --ranked." * several
    if not args.regex and any(sign in query for sign in (".*", ".+", "\\d", "\\w", "|")):
        nothing = "No match. The query is literal; for a pattern, add --regex."
    if args.tool in ("bash", "shell"):
        nothing += " The shell is `bash` in OpenCode 1.x, and `shell` in 2.x."
    return hits, words.count(len(hits), "match", "matches"), nothing


def _secrets(args: Namespace, history: History) -> tuple[list[Hit], str, str]:
    if args.query or args.regex or args.ranked or args.case_sensitive:
        raise InvalidInputError(
            "--secrets takes no query, nor --regex, --ranked or --case-sensitive. To narrow it, "
            "use a filter such as --project or --since."
        )
    masker, filters = history.masker(), options.filters(args)
    hits = history.secrets(
        kinds=args.kinds, tool=args.tool, limit=args.limit or 0, masker=masker, **filters
    )
    return hits, words.count(masker.count, "secret"), "Found no secrets."
