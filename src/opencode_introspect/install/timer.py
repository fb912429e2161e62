"""Install the daily timer, which archives the sessions that the plugin and the hooks missed."""

import os

from opencode_introspect.install import schedulers
from opencode_introspect.install.changes import InstallChanges
from opencode_introspect.install.schedulers import SCHEDULERS, SchedulerError
from opencode_introspect.support import command_lines


def install(changes: InstallChanges) -> None:
    receipt, launcher = changes.receipt, changes.launcher
    # Keep the scheduler of an installed timer. Choosing again could create a second timer.
    name = receipt.scheduler if "timer" in receipt.programs else schedulers.preferred_name()
    if name not in SCHEDULERS:
        advice = f"Have something run this daily: {command_lines.join(launcher.command('sync'))}"
        changes.add_step("skip", "(no scheduler)", f"Could not switch the daily timer on. {advice}")
        return
    scheduler, first_step = SCHEDULERS[name], len(changes.steps)
    receipt.scheduler = name
    if not changes.install_files(scheduler.files(launcher)):
        return
    is_unchanged = "timer" in receipt.programs and not any(
        step.changes for step in changes.steps[first_step:]
    )
    try:
        is_on = is_unchanged and scheduler.is_on(launcher)
        if changes.apply and not is_on:
            scheduler.switch_on(launcher)
    except SchedulerError as error:
        advice = "Once that works, run `ocin install timer --apply`."
        changes.add_step("skip", name, f"Could not switch the daily timer on. {error} {advice}")
    else:
        receipt.programs["timer"] = launcher.program
        changes.add_step("keep" if is_on else "enable", name, "Runs `ocin sync` once a day.")


def uninstall(changes: InstallChanges) -> None:
    receipt = changes.receipt
    if (name := receipt.scheduler or schedulers.preferred_name()) not in SCHEDULERS:
        return
    scheduler = SCHEDULERS[name]
    files = scheduler.files(changes.launcher)
    # With no receipt and none of its files, a job of that name belongs to another home.
    may_be_ours = all(map(os.path.exists, files))
    try:
        if "timer" in receipt.programs or (may_be_ours and scheduler.is_on(changes.launcher)):
            if changes.apply:
                scheduler.switch_off()
            changes.add_step("disable", name)
    except SchedulerError as error:
        if "timer" in receipt.programs:
            changes.add_step("skip", name, f"Could not switch the daily timer off. {error}")
    changes.remove_files(files)
    receipt.programs.pop("timer", None)
