"""Count what a conversion leaves out or changes, and say so in the plan."""

from dataclasses import dataclass

from opencode_introspect.support.words import count


@dataclass
class Omissions:
    reasoning: int = 0
    undone: int = 0
    errors: int = 0
    attachments: int = 0
    #: Notices to the user, and instructions to the model, which the other app makes for itself.
    reminders: int = 0
    queued: int = 0
    subagents: int = 0
    spilled: int = 0
    unfinished: int = 0
    pdfs_as_text: int = 0
    #: To fit the context.
    shortened: int = 0
    summarized: int = 0

    def describe(self) -> list[str]:
        """Return the notes for the plan."""
        dropped = (
            (self.reasoning, "reasoning block", "{}"),
            (self.undone, "undone message", "{}"),
            (self.errors, "error message", "{}"),
            (self.attachments, "attachment", "{} that a provider could refuse"),
            (self.reminders, "notice", "{} from the app"),
            (self.queued, "prompt", "{} that the model never got"),
            (self.subagents, "subagent", "the steps of {} (reports stay)"),
            (self.spilled, "long output", "the cut-off part of {}"),
        )
        items = [form.format(count(number, thing)) for number, thing, form in dropped if number]
        items.append("costs, permissions and file snapshots")
        notes = [f"The copy drops: {'; '.join(items)}. The original keeps everything."]
        if self.unfinished:
            notes.append(f"It marks {count(self.unfinished, 'unfinished tool call')} as failed.")
        if self.pdfs_as_text:
            pdfs = count(self.pdfs_as_text, "PDF")
            notes.append(
                f"It keeps only the text of {pdfs}. A PDF stays only if it has no secret to mask, "
                "and no provider would refuse it."
            )
        if self.shortened:
            notes.append(f"To fit the context, it shortens {count(self.shortened, 'long text')}.")
        if self.summarized:
            notes.append(
                f"To fit the context, the model gets a summary in place of the oldest "
                f"{count(self.summarized, 'message')}."
            )
        return notes
