"""For each cause of a refusal, the smallest change to a history that removes it.

A remedy changes rows in memory, and yields what it changed. If it yields nothing, the history does
not have that defect.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from opencode_introspect.apps.opencode.doctor.stuck.history import Item, Media, StoredHistory, Text
from opencode_introspect.apps.opencode.doctor.stuck.rows import Row
from opencode_introspect.recovery import attachments, refused_texts
from opencode_introspect.recovery.refusals import Cause, Refusal
from opencode_introspect.support.json_values import text
from opencode_introspect.support.words import file_size

_LONGEST_CALL_ID = 40
_LONGEST_TOOL_NAME = 64
# If nothing says how large the context is, a history is cut to fit this many tokens.
_ASSUMED_TOKENS = 100_000


class RowChange(NamedTuple):
    """What a remedy did to one row."""

    row: Row
    #: An instruction, such as "put a note in place of the attachment".
    action: str
    #: What in the row it is about, if that helps to recognise it.
    subject: str = ""


Remedy = Callable[[StoredHistory, Refusal], Iterator[RowChange]]


def drop_provider_data(history: StoredHistory, _: Refusal) -> Iterator[RowChange]:
    """Remove signatures, encrypted reasoning and item ids. A refusal names only the first."""
    for reply in history.replies:
        if not reply.is_by_same_model:
            continue
        for item in reply.items:
            if item.provider_data and not item.ran_at_provider:
                del item.node[item.provider_field]
                yield RowChange(item.row, "remove the provider's signed or encrypted data")


def drop_foreign_provider_data(history: StoredHistory, refusal: Refusal) -> Iterator[RowChange]:
    """Remove the data of other models too. Older releases of OpenCode send it to any model."""
    for reply in history.replies:
        reply.is_by_same_model = True
    return drop_provider_data(history, refusal)


def reasoning_to_text(history: StoredHistory, _: Refusal) -> Iterator[RowChange]:
    for reply in history.replies:
        for item in reply.of_type("reasoning"):
            if content := (text(item.node.get("text")) or "").strip():
                item.become_text(content)
                yield RowChange(item.row, "turn the reasoning into plain text")


def unreasoned_calls_to_text(history: StoredHistory, refusal: Refusal) -> Iterator[RowChange]:
    """Turn calls into text if their reply lacks the reasoning or signature that is wanted."""
    wants_signature = "reasoning_content" not in refusal.text
    for reply in history.replies:
        if wants_signature:
            has_it = any(item.provider_data for item in reply.items)
        else:
            has_it = any(item.node.get("text") for item in reply.of_type("reasoning"))
        if not (has_it and reply.is_by_same_model):
            yield from (_call_to_text(history, call) for call in reply.of_type("tool"))


def provider_calls_to_text(history: StoredHistory, _: Refusal) -> Iterator[RowChange]:
    """Turn the calls of a provider's own tools into text."""
    return (_call_to_text(history, call) for call in history.calls if call.ran_at_provider)


def early_calls_to_text(history: StoredHistory, _: Refusal) -> Iterator[RowChange]:
    """Turn a call into text if a text follows it. Anthropic wants a reply's calls at its end."""
    for reply in history.replies:
        is_followed = False
        for item in reversed(reply.items):
            if item.node.get("type") != "tool":
                is_followed = is_followed or bool(item.node.get("text"))
            elif is_followed and item.has_ended:
                yield _call_to_text(history, item)


def named_calls_to_text(history: StoredHistory, refusal: Refusal) -> Iterator[RowChange]:
    """Turn the calls that the error names into text. If it names none, those of other models.

    A call that never ended needs no change, because OpenCode gives it a result.
    """
    words = set(re.findall(r"[\w-]+", refusal.text))
    named = [call for call in history.calls if str(call.node.get(history.names.call_id)) in words]
    foreign = [reply for reply in history.replies if not reply.is_by_same_model]
    for call in named or [call for reply in foreign for call in reply.of_type("tool")]:
        if call.has_ended:
            yield _call_to_text(history, call)


def _call_to_text(history: StoredHistory, call: Item) -> RowChange:
    name = call.node.get(history.names.tool_name)
    arguments = json.dumps(call.state.get("input"), ensure_ascii=False)
    output = "\n".join(part.value for part in call.texts if part.kind == "tool output")
    call.become_text(f"[Earlier, the tool {name} was called with {arguments}. Result:]\n{output}")
    return RowChange(call.row, "turn the tool call and its result into plain text")


def renumber_calls(history: StoredHistory, refusal: Refusal) -> Iterator[RowChange]:
    """Give a new id to each call whose id is empty, repeated, too long or wrongly spelled."""
    pattern = f"[a-zA-Z0-9_-]{{1,{refusal.limit or _LONGEST_CALL_ID}}}"
    if "length of 9" in refusal.text:  # Mistral's rule.
        pattern = "[a-zA-Z0-9]{9}"
    field = history.names.call_id
    in_use = {str(call.node.get(field)) for call in history.calls}
    new_ids = (f"ocin{number:05}" for number in range(len(in_use) + len(history.calls)))
    seen = set()
    for call in history.calls:
        call_id = text(call.node.get(field)) or ""
        if call_id in seen or not re.fullmatch(pattern, call_id):
            call.node[field] = next(new_id for new_id in new_ids if new_id not in in_use)
            yield RowChange(call.row, "give the tool call a valid, unique id")
        seen.add(call_id)


def rename_tools(history: StoredHistory, _: Refusal) -> Iterator[RowChange]:
    for call in history.calls:
        name = text(call.node.get(history.names.tool_name)) or ""
        valid = refused_texts.valid_name(name)[:_LONGEST_TOOL_NAME] or "unknown"
        if valid != name:
            call.node[history.names.tool_name] = valid
            yield RowChange(call.row, "give the called tool a valid name")


def fix_tool_inputs(history: StoredHistory, _: Refusal) -> Iterator[RowChange]:
    """Make each call's input an object without an empty key."""
    for call in history.calls:
        arguments = call.state.get("input")
        if isinstance(arguments, str) and call.state.get("status") in ("streaming", "pending"):
            # The input is still text, and may be cut off.
            if arguments == "{}":
                continue
            call.state["input"] = "{}"
        elif not isinstance(arguments, dict):
            call.state["input"] = {"input": arguments}
        elif "" in arguments:
            arguments["_"] = arguments.pop("")
        else:
            continue
        yield RowChange(call.row, "make the tool call's input a valid object")


def fill_blanks(history: StoredHistory, _: Refusal) -> Iterator[RowChange]:
    """Put a word in each blank text, and give a text to each reply that has only reasoning."""
    for part in history.texts:
        if part.kind in ("prompt", "reply", "tool output") and not part.value.strip():
            part.value = "(empty)"
            yield RowChange(part.row, "put a word in the empty text")
    for reply in history.replies:
        if reply.items and (last := reply.items[-1]).node.get("type") == "reasoning":
            last.become_text((text(last.node.get("text")) or "").strip() or "(empty)")
            yield RowChange(last.row, "turn the reasoning that ends a reply into plain text")


def replace_bad_characters(history: StoredHistory, refusal: Refusal) -> Iterator[RowChange]:
    """Replace halves of characters. If the error names NULs or special tokens, those too."""
    pattern = refused_texts.bad_characters(refusal)
    for part in history.texts:
        cleaned, replaced = re.subn(pattern, "\ufffd", part.value)
        if replaced:
            part.value = cleaned
            if part.kind == "reasoning":  # Its signature no longer fits.
                part.holder.pop(history.names.provider_data, None)
            yield RowChange(part.row, "replace the invalid characters")


def remove_attachments(history: StoredHistory, refusal: Refusal) -> Iterator[RowChange]:
    """Put a note in place of each refused attachment. If only its type is wrong, correct that."""
    refused = attachments.refused([media.attachment for media in history.media], refusal)
    for media in history.media:
        file = media.attachment
        if file not in refused:
            continue
        if refusal.cause is Cause.BAD_IMAGE and file.image and file.image.mime != file.mime:
            media.node["mime"] = file.image.mime
            for key in media.node.keys() & {"url", "uri"}:
                media.node[key] = re.sub("^data:[^;,]*", f"data:{file.image.mime}", media.node[key])
            yield RowChange(media.row, "correct the image's type", file.describe())
        else:
            yield _replace_with_note(media)


def _replace_with_note(media: Media) -> RowChange:
    description = media.attachment.describe()
    media.replace(f"[Removed, because the provider refused it: {description}]")
    return RowChange(media.row, "put a note in place of the attachment", description)


def shorten_long_texts(history: StoredHistory, refusal: Refusal) -> Iterator[RowChange]:
    """Shorten the texts over the limit. If the error names no limit, shorten the longest."""
    texts = _longest_first(history)
    return map(_shorten, texts, refused_texts.cuts_for_limit(_lengths(texts), refusal.limit))


def fit_context(history: StoredHistory, refusal: Refusal) -> Iterator[RowChange]:
    """Shorten the largest texts until the history fits, with room for a summary and a reply."""
    size = sum(len(part.value) for part in history.texts)
    tokens = refusal.limit or max(history.accepted_tokens, _ASSUMED_TOKENS)
    return _shorten_by(history, refused_texts.context_excess(size, tokens=tokens))


def fit_request(history: StoredHistory, refusal: Refusal) -> Iterator[RowChange]:
    """Halve the request, or bring it under the limit: by its largest attachments, then by texts."""
    media_size = sum(media.attachment.encoded_size for media in history.media)
    size = media_size + sum(len(part.value) for part in history.texts)
    excess = refused_texts.request_excess(size, refusal)
    for media in sorted(history.media, key=lambda media: -media.attachment.encoded_size):
        if excess > 0 and media.attachment.encoded_size > refused_texts.KEPT_LENGTHS[0]:
            excess -= media.attachment.encoded_size
            yield _replace_with_note(media)
    yield from _shorten_by(history, excess)


def _longest_first(history: StoredHistory) -> list[Text]:
    """List the texts that may be shortened. A change to reasoning would break its signature."""
    texts = (part for part in history.texts if part.kind != "reasoning")
    return sorted(texts, key=lambda part: -len(part.value))


def _shorten_by(history: StoredHistory, excess: float) -> Iterator[RowChange]:
    """Remove about `excess` characters, from as few texts as possible."""
    texts = _longest_first(history)
    return map(_shorten, texts, refused_texts.cuts_for_excess(_lengths(texts), excess))


def _lengths(texts: list[Text]) -> list[int]:
    return [len(part.value) for part in texts]


def _shorten(part: Text, kept: int) -> RowChange:
    whole = part.value
    part.value = refused_texts.shortened(whole, kept)
    return RowChange(
        part.row,
        "shorten the text to its start and its end",
        f"{part.kind}, {file_size(len(whole))}",
    )


def remove_new_outputs(history: StoredHistory, _: Refusal) -> Iterator[RowChange]:
    return _remove_new_texts(history, ("tool output",))


def remove_new_texts(history: StoredHistory, _: Refusal) -> Iterator[RowChange]:
    return _remove_new_texts(history, ("prompt", "reply", "tool input"))


def _remove_new_texts(history: StoredHistory, text_kinds: tuple[str, ...]) -> Iterator[RowChange]:
    note = "[Removed, because the provider refused it.]"
    for part in history.texts:
        if part.is_new and part.kind in text_kinds and part.value != note:
            part.value = note
            yield RowChange(part.row, "put a note in place of the text", part.kind)


def remove_new_attachments(history: StoredHistory, _: Refusal) -> Iterator[RowChange]:
    for media in history.media:
        if media.attachment.is_new:
            yield _replace_with_note(media)


#: For each cause, its remedies from the mildest. The first that changes anything is used. If the
#: provider still refuses, that one has nothing left to change, so the next gets its turn.
REMEDIES: dict[Cause, tuple[Remedy, ...]] = {
    Cause.SIGNED_REASONING: (drop_provider_data, drop_foreign_provider_data, reasoning_to_text),
    Cause.MISSING_REASONING: (unreasoned_calls_to_text,),
    Cause.ATTACHMENT_SIZE: (remove_attachments,),
    Cause.IMAGE_DIMENSIONS: (remove_attachments,),
    Cause.ATTACHMENT_COUNT: (remove_attachments,),
    Cause.BAD_IMAGE: (remove_attachments,),
    Cause.BAD_DOCUMENT: (remove_attachments,),
    Cause.UNSUPPORTED_ATTACHMENT: (remove_attachments,),
    Cause.CALL_ID: (renumber_calls,),
    Cause.TOOL_NAME: (rename_tools,),
    Cause.TOOL_INPUT: (fix_tool_inputs,),
    Cause.UNPAIRED_CALL: (
        provider_calls_to_text,
        early_calls_to_text,
        renumber_calls,
        named_calls_to_text,
    ),
    Cause.EMPTY_CONTENT: (fill_blanks,),
    Cause.BAD_CHARACTERS: (replace_bad_characters,),
    Cause.TEXT_LENGTH: (shorten_long_texts,),
    Cause.REQUEST_SIZE: (fit_request,),
    Cause.CONTEXT_SIZE: (fit_context,),
    Cause.FILTERED: (remove_new_outputs, remove_new_attachments, remove_new_texts),
    Cause.UNEXPLAINED: (
        remove_attachments,
        replace_bad_characters,
        rename_tools,
        fix_tool_inputs,
        renumber_calls,
        drop_provider_data,
        remove_new_attachments,
        fill_blanks,
    ),
}
