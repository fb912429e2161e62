"""Classify a file by its path, and a change by its diff."""

import re
from functools import lru_cache

from opencode_introspect.model import paths
from opencode_introspect.review.results import FileKind

_CODE_EXTENSIONS = frozenset(
    """py js jsx mjs cjs ts tsx mts cts vue svelte astro rs go cs fs vb razor java kt kts scala
    groovy clj php rb ex exs heex erl c h cc cpp hpp m mm swift dart zig lua pl r jl hs ml nim gd
    sh bash zsh ps1 psm1 bat sol""".split()
)
_TEST_PATH = re.compile(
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
_SCRIPT_IN_HTML = re.compile(r"<script>|\bfunction\b|=>|\b(?:const|let|var) \w+ =")


@lru_cache(maxsize=4096)
def kind_of(path: str) -> FileKind:
    """Classify a file as source, test, a check's config, or other.

    `path` must be relative to the project, so that a project under `tests/` is not all tests.
    """
    path = path[-300:]
    name = paths.last_name(path)
    if _CHECK_CONFIG.fullmatch(name):
        return "check-config"
    if name.rpartition(".")[2].lower() not in _CODE_EXTENSIONS:
        return "other"
    return "test" if _TEST_PATH.search(path) else "source"


def is_generated(path: str) -> bool:
    """Tell whether a path looks like build output, a cache or a dependency."""
    return bool(_GENERATED.search(path))


def is_scratch(path: str) -> bool:
    """Tell whether a path looks like a temporary file or an experiment."""
    return bool(_SCRATCH.search(path))


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line.lstrip()))


def removed_and_added(diff: str) -> tuple[list[str], list[str]]:
    """Return the lines that a diff removes, and those that it adds."""
    lines = [line for line in diff.split("\n") if not line.startswith(("--- ", "+++ "))]
    removed = [line[1:] for line in lines if line.startswith("-")]
    added = [line[1:] for line in lines if line.startswith("+")]
    return removed, added


def changes_behaviour(path: str, diff: str) -> bool:
    """Tell whether a diff changes code, and not only comments and layout."""
    if path.endswith((".html", ".htm")):
        removed, added = removed_and_added(diff)
        return any(_SCRIPT_IN_HTML.search(line) for line in removed + added)
    if kind_of(path) not in ("source", "test") or path.endswith(".d.ts"):
        return False
    if not diff:
        return True
    lines = diff.split("\n")
    before = [line[1:] for line in lines if line.startswith((" ", "-"))]
    after = [line[1:] for line in lines if line.startswith((" ", "+"))]
    return _code_only(before) != _code_only(after)


def _code_only(lines: list[str]) -> str:
    """Join lines of code, without comments, docstrings and white space."""
    uncommented = [_TRAILING_COMMENT.sub("", line) for line in lines if not is_comment(line)]
    pieces = "\n".join(uncommented).split('"""')
    # With an unpaired quote, it is not known which pieces are docstrings, so all are kept.
    quotes_are_paired = len(pieces) % 2 == 1
    code = "".join(pieces[::2] if quotes_are_paired else pieces)
    return "".join(code.split())
