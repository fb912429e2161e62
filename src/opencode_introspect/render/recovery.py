"""Diagnoses and plans as lines of text."""

from collections.abc import Sequence
from textwrap import wrap

from opencode_introspect.model.names import short_id
from opencode_introspect.recovery.results import Counts, Diagnosis, Repair, Store
from opencode_introspect.render.terminal import Style, one_line
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde

_LOOKS = {"error": "bold red", "warning": "yellow", "info": "dim"}
_LABEL_WIDTH = 10
_WIDEST = 80
_MOST_IDS = 5


def diagnosis(found: Diagnosis, style: Style) -> list[str]:
    lines = [line for store in found.stores for line in _store(store, style)]
    archive = "none yet"
    if state := found.archive:
        synced = f"synced {words.ago(state.synced)}" if state.synced else "never wholly synced"
        archive = f"{tilde(state.path)}: {words.count(state.sessions, 'session')}, {synced}"
    pids = ", ".join(map(str, found.running))
    lines += _entry("Archive", "bold", archive, style)
    lines += _entry("OpenCode", "bold", f"running (pid {pids})" if pids else "not running", style)
    lines += [""] * bool(found.findings)
    for finding in found.findings:
        text = f"{finding.message} [{finding.code}]"
        lines += _entry(finding.severity, _LOOKS[finding.severity], text, style)
        lines += _sessions(finding.sessions, style)
        if finding.fix:  # Never wrapped, so that it can be copied.
            lines.append(f"{'':{_LABEL_WIDTH}}Fix: {style(one_line(finding.fix), 'bold')}")
    return lines


def verdict(found: Diagnosis) -> str:
    levels = [finding.severity for finding in found.findings]
    tally = [words.count(levels.count(n), n) for n in ("error", "warning") if n in levels]
    if not tally:
        return "No errors and no warnings."
    return f"{', '.join(tally)}. A fix that writes to OpenCode only shows its plan until --apply."


def plan(repair: Repair, style: Style) -> list[str]:
    lines = []
    for step in repair.actions:
        lines += _entry(step.kind, "green" if repair.applied else "bold", step.message, style)
        lines += _sessions(step.sessions, style)
    return lines + [line for note in repair.notes for line in _entry("note", "dim", note, style)]


def counts(held: Counts) -> str:
    """Such as "3 sessions, messages and parts unknown"."""
    figures = list(zip(held, ("session", "message", "part"), strict=True))
    facts = [words.count(number, thing) for number, thing in figures if number is not None]
    if unknown := [f"{thing}s" for number, thing in figures if number is None]:
        listed = ", ".join(unknown[:-1])
        facts.append(f"{listed} and {unknown[-1]} unknown" if listed else f"{unknown[0]} unknown")
    return ", ".join(facts)


def store_facts(store: Store) -> str:
    """A store's kind, size and counts."""
    if store.generation in ("missing", "empty") and not store.size:
        return store.generation
    size = "size unknown" if store.size is None else words.file_size(store.size)
    return f"{store.generation}, {size}, {counts(store.counts)}"


def _store(store: Store, style: Style) -> list[str]:
    lines = _entry("In use" if store.live else "Also", "bold", tilde(store.path), style)
    return lines + _entry("", "", store_facts(store), style)


def _sessions(ids: Sequence[str], style: Style) -> list[str]:
    more = f" and {len(ids) - _MOST_IDS:,} more" if len(ids) > _MOST_IDS else ""
    named = " ".join(map(short_id, ids[:_MOST_IDS]))
    return _entry("", "", f"Sessions: {named}{more}", style) if ids else []


def _entry(label: str, look: str, text: str, style: Style) -> list[str]:
    width = max(min(style.width, _WIDEST) - _LABEL_WIDTH, 20)
    first, *rest = wrap(one_line(text), width, break_long_words=False, break_on_hyphens=False)
    padding = " " * (_LABEL_WIDTH - len(label))
    return [style(label, look) + padding + first, *(" " * _LABEL_WIDTH + line for line in rest)]
