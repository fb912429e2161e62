"""Find text in all sessions.

The query is literal text. It ignores case, and also matches inside words.
Search covers titles, prompts, replies, reasoning, attached text, and the full
input and output of every tool call.

Each hit starts with a handle that `ocin show` opens. The exit status is 1 if
nothing matches.

--secrets takes no query. It lists the keys, tokens and passwords in your
sessions, masked. It lists all of them unless you give --limit.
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
    add("--ranked", action="store_true", help="find the words in any order; best sessions first")
    add("-s", "--case-sensitive", action="store_true", help="do not ignore case")
    add("--secrets", action="store_true", help="find keys and passwords instead, and mask them")
    add(
        "--in",
        dest="kinds",
        action="append",
        default=[],
        metavar="KINDS",
        help=f"search only these kinds of text, separated by commas: {', '.join(KINDS)}",
    )
    add("--tool", metavar="NAME", help="only in calls of this tool")
    options.add_limit(parser, SEARCH_LIMIT, "hits")
    parser.set_defaults(limit=None)  # A shortened list of secrets would look complete.
    options.add_json(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    if args.secrets:
        hits, count_text, no_match_hint = _find_secrets(args, history)
    else:
        args.limit = SEARCH_LIMIT if args.limit is None else args.limit
        hits, count_text, no_match_hint = _find_matches(args, history)
    if args.json:
        console.json(hits)
    elif hits:
        from opencode_introspect.render.hits import hit_lines

        console.lines(hit_lines(console.style, hits))
        sessions = words.count(len({hit.session_id for hit in hits}), "session")
        command = f"{options.command_prefix(args)} show {hits[0].handle}"
        console.hint(f"{count_text} in {sessions}. Read one: {command}")
        if len(hits) == args.limit:
            console.hint(f"Stopped at {args.limit}; --limit 0 finds all.")
    else:
        console.hint(no_match_hint)
    return 0 if hits else NO_MATCH


def _find_matches(args: Namespace, history: History) -> tuple[list[Hit], str, str]:
    """Search for the query. Return the hits, their count in words, and a hint for no hits."""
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
    no_match_hint = "No match."
    if " " in query.strip() and not (args.ranked or args.regex):
        no_match_hint += " To find the words in any order, add --ranked."
    if not args.regex and any(sign in query for sign in (".*", ".+", "\\d", "\\w", "|")):
        no_match_hint = "No match. The query is literal; for a pattern, add --regex."
    if args.tool in ("bash", "shell"):
        no_match_hint += " The shell is `bash` in OpenCode 1.x, and `shell` in 2.x."
    return hits, words.count(len(hits), "match", "matches"), no_match_hint


def _find_secrets(args: Namespace, history: History) -> tuple[list[Hit], str, str]:
    """Search for secrets. Return the hits, their count in words, and a hint for no hits."""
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
