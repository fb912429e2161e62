"""What kind of file a path names, and what a diff does to it."""

import re
from functools import lru_cache

from opencode_introspect.model import paths
from opencode_introspect.review.results import FileKind

_CODE = frozenset(
    """py js jsx mjs cjs ts tsx mts cts vue svelte astro rs go cs fs vb razor java kt kts scala
    groovy clj php rb ex exs heex erl c h cc cpp hpp m mm swift dart zig lua pl r jl hs ml nim gd
    sh bash zsh ps1 psm1 bat sol""".split()
)
_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?|e2e)/|[._-](?:test|spec|cy)s?\.\w+$|(?:^|/)test_[^/]*$"
    r"|[a-z]Tests?\.\w+$"
)
_CHECK_CONFIG = re.compile(
    r"""[tj]sconfig.*\.json|biome\.jsonc?|\.?(?:eslint|oxlint|oxfmt|prettier|stylelint).*
    |(?:vitest|jest|playwright|next|vite)\.config\.\w+|package\.json|pyproject\.toml|setup\.cfg
    |(?:pytest|tox|mypy)\.ini|\.?ruff\.toml|\.flake8|\.?pylintrc|pyrightconfig\.json|clippy\.toml
    |\.golangci\.\w+|\.rubocop\.yml|\.credo\.exs|php(?:stan|unit)\.[\w.]+|\.coveragerc|knip\.\w+""",
    re.VERBOSE,
)
_GENERATED = re.compile(
    r"""(?:^|[/._*!-])(?:node_modules|dist|build|_build|out|output|target|coverage|htmlcov|vendor
    |deps|gen|generated|__generated__|__pycache__|venv|cache|caches|obj|min|lock|log|logs|next|nuxt
    |svelte-kit|turbo|vercel|wrangler|egg-info|snap|test-results|playwright-report|artifacts
    |storybook-static|components/ui|pb|pb2)(?:$|[/.*_-])""",
    re.VERBOSE | re.IGNORECASE,
)
_SCRATCH = re.compile(
    r"(?:^|[/._$:%-])(?:tmp|temp|tmpdir|scratch|debug|repro|probe)\d*(?:$|[/._%-])|^/var/folders/",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"//|/\*|\*(?:\s|/|$)|#(?![\[!]|include|define|if|endif)|<!--|--\s|\{/\*")
_TRAILING_COMMENT = re.compile(r"\s(?://|#)\s[^'\"`]{0,200}$")
_SCRIPTED_PAGE = re.compile(r"<script>|\bfunction\b|=>|\b(?:const|let|var) \w+ =")


@lru_cache(maxsize=4096)
def kind_of(path: str) -> FileKind:
    """`path` is from the project's folder, whose own name says nothing of the file."""
    path = path[-300:]
    name = paths.last_name(path)
    if _CHECK_CONFIG.fullmatch(name):
        return "check-config"
    if name.rpartition(".")[2].lower() not in _CODE:
        return "other"
    return "test" if _TEST.search(path) else "source"


def is_generated(path: str) -> bool:
    return bool(_GENERATED.search(path))


def is_scratch(path: str) -> bool:
    return bool(_SCRATCH.search(path))


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line.lstrip()))


def sides(diff: str) -> tuple[list[str], list[str]]:
    """The lines that a diff removes, and those that it adds."""
    lines = [line for line in diff.split("\n") if not line.startswith(("--- ", "+++ "))]
    return [s[1:] for s in lines if s[:1] == "-"], [s[1:] for s in lines if s[:1] == "+"]


def changes_behaviour(path: str, diff: str) -> bool:
    """Whether a diff changes code, and more of it than comments and layout."""
    if path.endswith((".html", ".htm")):
        return any(_SCRIPTED_PAGE.search(line) for side in sides(diff) for line in side)
    if kind_of(path) not in ("source", "test") or path.endswith(".d.ts"):
        return False
    if not diff:
        return True
    lines = diff.split("\n")
    before, after = (_code([s[1:] for s in lines if s[:1] in (" ", sign)]) for sign in "-+")
    return before != after


def _code(lines: list[str]) -> str:
    kept = (_TRAILING_COMMENT.sub("", s) for s in lines if not is_comment(s))
    pieces = "\n".join(kept).split('"""')
    # An odd count of quotes leaves open which side is the docstring.
    return "".join("".join(pieces[::2] if len(pieces) % 2 else pieces).split())
