"""The daily timer, which archives what the OpenCode plugin did not see."""

import os
import shlex

from opencode_introspect.install import schedulers
from opencode_introspect.install.changes import InstallChanges
from opencode_introspect.install.schedulers import SCHEDULERS, RefusedError


def install(work: InstallChanges) -> None:
    done, launcher = work.receipt, work.launcher
    # A timer that runs stays with its scheduler, or there would be two.
    name = done.scheduler if "timer" in done.programs else schedulers.best()
    if name not in SCHEDULERS:
        advice = f"Have something run this daily: {shlex.join(launcher.command('sync'))}"
        work.note("skip", "(no scheduler)", f"Could not switch the daily timer on. {advice}")
        return
    scheduler, first = SCHEDULERS[name], len(work.steps)
    done.scheduler = name
    if not work.put_files(scheduler.files(launcher)):
        return
    is_settled = "timer" in done.programs and not any(s.changes for s in work.steps[first:])
    try:
        is_on = is_settled and scheduler.is_on(launcher)
        if work.apply and not is_on:
            scheduler.switch_on(launcher)
    except RefusedError as error:
        advice = "Once that works, run `ocin install timer --apply`."
        work.note("skip", name, f"Could not switch the daily timer on. {error} {advice}")
    else:
        done.programs["timer"] = launcher.program
        work.note("keep" if is_on else "enable", name, "Runs `ocin sync` once a day.")


def uninstall(work: InstallChanges) -> None:
    done = work.receipt
    if (name := done.scheduler or schedulers.best()) not in SCHEDULERS:
        return
    scheduler = SCHEDULERS[name]
    files = scheduler.files(work.launcher)
    # With no receipt and none of its files, a job of that name belongs to another home.
    may_be_ours = all(map(os.path.exists, files))
    try:
        if "timer" in done.programs or (may_be_ours and scheduler.is_on(work.launcher)):
            if work.apply:
                scheduler.switch_off()
            work.note("disable", name)
    except RefusedError as error:
        if "timer" in done.programs:
            work.note("skip", name, f"Could not switch the daily timer off. {error}")
    work.drop_files(files)
    done.programs.pop("timer", None)
