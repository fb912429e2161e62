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
    lines = [line for store in diagnosis.stores for line in _store_lines(store, style)]
    archive = "none yet"
    if state := diagnosis.archive:
        synced = f"synced {words.ago(state.synced)}" if state.synced else "never fully synced"
        archive = f"{tilde(state.path)}: {words.count(state.sessions, 'session')}, {synced}"
    lines += _entry("Archive", "bold", archive, style)
    pids = ", ".join(map(str, diagnosis.running))
    running = f"running (pid {pids})" if pids else "not running"
    lines += _entry(apps.titles(), "bold", running, style)
    if diagnosis.findings:
        lines.append("")
    for finding in diagnosis.findings:
        text = f"{finding.message} [{finding.code}]"
        lines += _entry(finding.severity, _SEVERITY_LOOKS[finding.severity], text, style)
        lines += _session_lines(finding.sessions, style)
        if finding.fix:  # Never wrapped, so that it can be copied.
            lines.append(f"{'':{_LABEL_WIDTH}}Fix: {style(one_line(finding.fix), 'bold')}")
    return lines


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
    advice = f"A fix that writes to {apps.titles()} only shows its plan until --apply."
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


def _store_lines(store: Store, style: Style) -> list[str]:
    lines = _entry("In use" if store.live else "Also", "bold", tilde(store.path), style)
    return lines + _entry("", "", store_facts(store), style)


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
