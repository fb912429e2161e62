"""Pair each tool call with the files that it returned, which follow it as parts of their own."""

from opencode_introspect.model.session import Message, Part


def with_results(message: Message) -> list[tuple[Part, list[Part]]]:
    """List a message's parts. A completed call comes with its files, which are not listed again."""
    listed: list[tuple[Part, list[Part]]] = []
    for part in message.parts:
        if part.type == "file" and listed and listed[-1][0].status == "completed":
            listed[-1][1].append(part)
        else:
            listed.append((part, []))
    return listed
