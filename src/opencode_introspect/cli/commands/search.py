"""Find text in all sessions.

The query is literal text. It ignores case, and also matches inside words.
Search covers titles, prompts, replies, reasoning, attached text, and the full
input and output of every tool call.

The answer goes by session. It shows a few hits of each, prompts and replies
first. Each hit starts with a handle that `ocin show` opens. With --json or
--session, the answer is a list of hits, the newest first. The exit status is 1
if nothing matches.

--ranked takes a question in your own words, and lists the best sessions first.

--secrets takes no query. It lists the keys, tokens and passwords in your
sessions, masked. It lists all of them unless you give --limit.
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.history import SEARCH_LIMIT, SEARCH_SESSIONS_LIMIT, History
from opencode_introspect.search.results import HITS_PER_SESSION, KINDS, Hit
from opencode_introspect.support import words

EXAMPLES = (
    'ocin search "rate limit"',
    "ocin search -l coupon",
    'ocin search --regex "HTTP 4\\d\\d" --in output --tool bash',
    'ocin search --ranked "why did the forecast go stale"',
    "ocin search --since 1w --in prompt,reply -- --force",
    "ocin search --secrets",
)
NO_MATCH = 1


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("query", nargs="*", metavar="QUERY", help="the text to find; words are joined by spaces")
    add("-E", "--regex", action="store_true", help="the query is a regular expression (RE2)")
    add("--ranked", action="store_true", help="the query is a question; best sessions first")
    add("-l", "--sessions-only", action="store_true", help="list the sessions without their hits")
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
    add(
        "-n",
        "--limit",
        type=options.count,
        metavar="N",
        help=f"at most N sessions (default {SEARCH_SESSIONS_LIMIT}), or with --json or --session N "
        f"hits (default {SEARCH_LIMIT}); 0 for every hit",
    )
    options.add_json(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    if args.secrets:
        found = _print_secrets(args, history, console)
    elif args.sessions_only or not (args.json or args.session):
        found = _print_sessions(args, history, console)
    else:
        found = _print_matches(args, history, console)
    if not (found or args.json):
        console.hint("Found no secrets." if args.secrets else _no_match_hint(args))
    return 0 if found else NO_MATCH


def _search_options(args: Namespace) -> dict[str, Any]:
    return {
        "query": " ".join(args.query),
        "regex": args.regex,
        "ranked": args.ranked,
        "case_sensitive": args.case_sensitive,
        "kinds": args.kinds,
        "tool": args.tool,
        **options.filters(args),
    }


def _print_sessions(args: Namespace, history: History, console: Console) -> bool:
    """Print the sessions that match, and return whether there are any."""
    limit = SEARCH_SESSIONS_LIMIT if args.limit is None else args.limit
    # In a ranked search, nearly every part has one of the words.
    shows_every_hit = not (limit or args.ranked or args.sessions_only)
    per_session = 0 if shows_every_hit else HITS_PER_SESSION
    sessions = history.search_sessions(
        limit=limit, per_session=per_session, **_search_options(args)
    )
    if args.json:
        console.json(sessions)
    elif sessions:
        from opencode_introspect.render.hits import matching_session_lines, session_hit_lines

        render = matching_session_lines if args.sessions_only else session_hit_lines
        console.lines(render(console.style, sessions))
        summary = words.count(len(sessions), "session")
        if matches := sum(session.matches or 0 for session in sessions):
            summary = f"{words.count(matches, 'match', 'matches')} in {summary}"
        _print_summary(args, console, summary, sessions[0].hits[0])
        if with_more := next((session for session in sessions if session.more), None):
            console.hint(f"To see more hits of one session, add --session {with_more.short_id}.")
        if len(sessions) == limit:
            console.hint(f"Stopped at {words.count(limit, 'session')}; --limit 0 finds all.")
    return bool(sessions)


def _print_matches(args: Namespace, history: History, console: Console) -> bool:
    """Print a list of hits, and return whether there are any."""
    limit = SEARCH_LIMIT if args.limit is None else args.limit
    hits = history.search(limit=limit, **_search_options(args))
    _print_hits(args, console, hits, words.count(len(hits), "match", "matches"), limit)
    return bool(hits)


def _print_secrets(args: Namespace, history: History, console: Console) -> bool:
    """Print the secrets, masked, and return whether there are any."""
    if args.query or args.regex or args.ranked or args.case_sensitive or args.sessions_only:
        raise InvalidInputError(
            "--secrets takes no query, nor --regex, --ranked, --case-sensitive or -l. To narrow "
            "it, use a filter such as --project or --since."
        )
    masker, filters = history.masker(), options.filters(args)
    limit = args.limit or 0  # A shortened list of secrets would look complete.
    hits = history.secrets(kinds=args.kinds, tool=args.tool, limit=limit, masker=masker, **filters)
    _print_hits(args, console, hits, words.count(masker.count, "secret"), limit)
    return bool(hits)


def _print_hits(args: Namespace, console: Console, hits: list[Hit], count: str, limit: int) -> None:
    if args.json:
        console.json(hits)
    elif hits:
        from opencode_introspect.render.hits import hit_lines

        console.lines(hit_lines(console.style, hits))
        sessions = words.count(len({hit.session_id for hit in hits}), "session")
        _print_summary(args, console, f"{count} in {sessions}", hits[0])
        if len(hits) == limit:
            console.hint(f"Stopped at {limit}; --limit 0 finds all.")


def _print_summary(args: Namespace, console: Console, summary: str, first: Hit) -> None:
    console.hint(f"{summary}. Read one: {options.command_prefix(args)} show {first.handle}")


def _no_match_hint(args: Namespace) -> str:
    query = " ".join(args.query)
    hint = "No match."
    if " " in query.strip() and not (args.ranked or args.regex):
        hint += " To find the words in any order, add --ranked."
    if not args.regex and any(sign in query for sign in (".*", ".+", "\\d", "\\w", "|")):
        hint = "No match. The query is literal; for a pattern, add --regex."
    if args.tool in ("bash", "shell"):
        hint += " The shell is `shell` in OpenCode 2.x, and `bash` everywhere else."
    return hint
