"""The features that are timed, and how to ask for each through every interface."""

from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urlencode

from timing import Home

from opencode_introspect import History

LONE_WORD = "onlyonce"
TOOL_CALLS = "SELECT tool, count(*), sum(failed) FROM tool_calls GROUP BY tool"


class Feature(NamedTuple):
    name: str
    command: list[str]
    library: Callable[[History], object] | None = None
    mcp: tuple[str, dict] | None = None
    web: str | None = None
    #: Its first run reads all sessions.
    reads_all_at_first: bool = False
    #: It is too slow for the largest store, or needs what such a first run has kept.
    is_costly: bool = False

    @property
    def needs_only_index(self) -> bool:
        return not (self.reads_all_at_first or self.is_costly)


def searching(name: str, query: str, limit: int, mode: str = "") -> Feature:
    command = ["search", query, "--limit", str(limit)]
    options = {}
    if mode:
        command.append(f"--{mode}")
        options[mode] = True
    return Feature(
        name=f"`search`, {name}",
        command=command,
        library=lambda history: history.search(query, limit=limit, **options),
        mcp=("search", {"query": query, "mode": mode or "literal"}),
        web=f"search?{urlencode({'q': query, 'mode': mode})}",
    )


def features(truth: dict, home: Home) -> list[Feature]:
    one, needles = truth["median_session"], truth["needles"]
    three = [session["id"] for session in home.json("list") if not session["parent_id"]][:3]
    return [
        Feature("`list`", ["list"], History.list, ("list", {}), ""),
        Feature(
            "`list --detail`",
            ["list", "--detail"],
            History.digest,
            ("list", {"detail": True}),
            "?detail=1",
        ),
        Feature("`prompts`", ["prompts"], History.prompts, ("prompts", {}), "prompts"),
        Feature(
            "`show`",
            ["show", one],
            lambda history: history.show(one),
            ("read", {"session": one}),
            f"session/{one}",
        ),
        Feature("`resume --print`", ["resume", one, "--print"]),
        searching("every hit of a rare word", needles["word"]["query"], 0),
        searching("a common word", "function", 20),
        searching("every hit of `rate limit`", "rate limit", 0),
        searching("ranked", "why does the socket time out", 20, "ranked"),
        searching("a regex with no literal", "[a-z]{25}[0-9]", 20, "regex")._replace(
            is_costly=True
        ),
        Feature("`usage`", ["usage"], History.usage, ("usage", {}), "usage"),
        Feature("`files`", ["files"], History.files, ("files", {}), "files"),
        Feature(
            "`sql` that groups all tool calls",
            ["sql", TOOL_CALLS],
            lambda history: history.sql(TOOL_CALLS),
        ),
        Feature(
            "`review` of one session",
            ["review", one],
            lambda history: history.review(one),
            ("review", {"session": one}),
            f"insights/{one}",
        ),
        Feature(
            "`review` of three, side by side",
            ["review", *three],
            lambda history: history.compare(three),
            ("review", {"session": ",".join(three), "view": "compare"}),
            f"review?{urlencode({'id': three}, doseq=True)}",
        ),
        Feature(
            "`review` of all",
            ["review"],
            History.review_all,
            ("review", {}),
            "?look=1",
            reads_all_at_first=True,
        ),
        Feature(
            "`review --errors`",
            ["review", "--errors"],
            History.errors,
            ("review", {"view": "errors"}),
            "review/errors",
            reads_all_at_first=True,
        ),
        Feature(
            "`search --secrets`", ["search", "--secrets"], History.secrets, reads_all_at_first=True
        ),
        Feature(
            "`show --recap`",
            ["show", one, "--recap"],
            lambda history: history.recap(one),
            ("read", {"session": one, "view": "recap"}),
            is_costly=True,
        ),
        Feature(
            "`export` as Markdown",
            ["export", one],
            lambda history: history.export(one),
            web=f"export/{one}?format=markdown",
            is_costly=True,
        ),
        Feature(
            "`doctor`",
            ["doctor"],
            History.doctor,
            ("doctor", {}),
            "health",
            reads_all_at_first=True,
        ),
        Feature("`mirror`", ["mirror", str(home.path / "mirror")], reads_all_at_first=True),
        *([Feature("`shrink`, its report", ["shrink"], is_costly=True)] * home.database.exists()),
    ]
