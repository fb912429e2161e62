"""Format `doctor`'s findings and a repair's plan as lines of text."""

from collections.abc import Sequence
from textwrap import wrap

from opencode_introspect import apps
from opencode_introspect.model.names import short_id
from opencode_introspect.recovery.results import Counts, Diagnosis, Repair, Store
from opencode_introspect.render.terminal import Style, one_line
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde

_SEVERITY_LOOKS = {"error": "bold red", "warning": "yellow", "info": "dim"}
_LABEL_WIDTH = 10
_MAX_WIDTH = 80
_MAX_IDS = 5


def diagnosis_lines(style: Style, diagnosis: Diagnosis) -> list[str]:
    """Format the stores, the archive, and then each finding with its fix."""
    lines, titles = [], _app_titles(diagnosis)
    for store in diagnosis.stores:
        owner = f"{titles[store.app]}, " if len(titles) > 1 else ""
        lines += _entry("In use" if store.live else "Also", "bold", tilde(store.path), style)
        lines += _entry("", "", owner + store_facts(store), style)
    archive = "none yet"
    if state := diagnosis.archive:
        synced = f"synced {words.ago(state.synced)}" if state.synced else "never fully synced"
        archive = f"{tilde(state.path)}: {words.count(state.sessions, 'session')}, {synced}"
    lines += _entry("Archive", "bold", archive, style)
    for title, running in running_facts(diagnosis).items():
        lines += _entry(title, "bold", running, style)
    if diagnosis.findings:
        lines.append("")
    for finding in diagnosis.findings:
        text = f"{finding.message} [{finding.code}]"
        lines += _entry(finding.severity, _SEVERITY_LOOKS[finding.severity], text, style)
        lines += _session_lines(finding.sessions, style)
        if finding.fix:  # Never wrapped, so that it can be copied.
            lines.append(f"{'':{_LABEL_WIDTH}}Fix: {style(one_line(finding.fix), 'bold')}")
    return lines


def running_facts(diagnosis: Diagnosis) -> dict[str, str]:
    """Say whether the first app runs, if it is in use. Only it keeps a database open."""
    app = apps.every()[0]
    if diagnosis.running:
        pids = ", ".join(map(str, diagnosis.running))
        return {app.title: f"running (pid {pids})" if all(diagnosis.running) else "running"}
    is_in_use = any(store.app == app.name for store in diagnosis.stores)
    return {app.title: "not running"} if is_in_use else {}


def verdict(diagnosis: Diagnosis) -> str:
    """Count the errors and warnings, in a closing sentence."""
    severities = [finding.severity for finding in diagnosis.findings]
    counts = [
        words.count(severities.count(severity), severity)
        for severity in ("error", "warning")
        if severity in severities
    ]
    if not counts:
        return "No errors and no warnings."
    advice = "A fix that writes to an app only shows its plan until --apply."
    return f"{', '.join(counts)}. {advice}"


def plan_lines(style: Style, repair: Repair) -> list[str]:
    """Format a repair's steps, and then its notes."""
    lines = []
    for step in repair.actions:
        lines += _entry(step.kind, "green" if repair.applied else "bold", step.message, style)
        lines += _session_lines(step.sessions, style)
    for note in repair.notes:
        lines += _entry("note", "dim", note, style)
    return lines


def counts_text(counts: Counts) -> str:
    """Describe counts in words, such as "3 sessions, messages and parts unknown"."""
    figures = list(zip(counts, ("session", "message", "part"), strict=True))
    facts = [words.count(number, thing) for number, thing in figures if number is not None]
    if unknown := [f"{thing}s" for number, thing in figures if number is None]:
        listed = ", ".join(unknown[:-1])
        facts.append(f"{listed} and {unknown[-1]} unknown" if listed else f"{unknown[0]} unknown")
    return ", ".join(facts)


def store_facts(store: Store) -> str:
    """Describe a store's generation, size and counts in one line."""
    if store.generation in ("missing", "empty") and not store.size:
        return store.generation
    size = "size unknown" if store.size is None else words.file_size(store.size)
    return f"{store.generation}, {size}, {counts_text(store.counts)}"


def _app_titles(diagnosis: Diagnosis) -> dict[str, str]:
    """Map the name of each app that has a store to its title."""
    return {store.app: apps.named(store.app).title for store in diagnosis.stores}


def _session_lines(ids: Sequence[str], style: Style) -> list[str]:
    more = f" and {len(ids) - _MAX_IDS:,} more" if len(ids) > _MAX_IDS else ""
    named = " ".join(map(short_id, ids[:_MAX_IDS]))
    return _entry("", "", f"Sessions: {named}{more}", style) if ids else []


def _entry(label: str, look: str, text: str, style: Style) -> list[str]:
    """Format a label with wrapped text beside it."""
    width = max(min(style.width, _MAX_WIDTH) - _LABEL_WIDTH, 20)
    first, *rest = wrap(one_line(text), width, break_long_words=False, break_on_hyphens=False)
    padding = " " * (_LABEL_WIDTH - len(label))
    return [style(label, look) + padding + first, *(" " * _LABEL_WIDTH + line for line in rest)]
