"""Tell from a provider's error what it refuses in a session's history.

An app sends the whole history with every prompt. So one refused record makes every later prompt
fail. An error about anything else, such as a quota, a key or a setting, is not a refusal.
"""

import re
from enum import StrEnum
from typing import NamedTuple


class Cause(StrEnum):
    """What a provider refuses. Each value completes "The provider refuses …"."""

    SIGNED_REASONING = "reasoning that was signed or encrypted for another key, account or model"
    MISSING_REASONING = "tool calls that lack the model's own reasoning"
    ATTACHMENT_SIZE = "an attachment that is too large"
    IMAGE_DIMENSIONS = "an image that is too wide or too tall"
    ATTACHMENT_COUNT = "so many attachments"
    BAD_IMAGE = "an image that it cannot read"
    BAD_DOCUMENT = "a document that it cannot read"
    UNSUPPORTED_ATTACHMENT = "a type of attachment that the model does not take"
    CALL_ID = "a tool call's id"
    TOOL_NAME = "a tool call's name"
    TOOL_INPUT = "a tool call's input"
    UNPAIRED_CALL = "a tool call or result without its other half"
    EMPTY_CONTENT = "an empty message or text"
    BAD_CHARACTERS = "invalid characters in a text"
    TEXT_LENGTH = "a text that is too long"
    REQUEST_SIZE = "a request of so many bytes"
    CONTEXT_SIZE = "a history that is larger than the model's context"
    FILTERED = "something in the history that its content filter blocks"
    UNEXPLAINED = "the request, and does not say why"


class Refusal(NamedTuple):
    """An error that is, or may be, about the history."""

    cause: Cause
    #: The provider's own words.
    text: str
    #: The limit that the text names, in the cause's unit: bytes, pixels, characters, tokens or
    #: attachments.
    limit: int | None = None


# Statuses for a key, a payment, a timeout and a rate limit.
_NOT_ABOUT_HISTORY_STATUSES = (401, 402, 408, 429)
_NOT_ABOUT_HISTORY = (
    r"rate.?limit|too many requests|quota|credit balance|insufficient.(credit|fund|balance)"
    r"|please wait|invalid schema|billing|usage limit|per (min|day|hour)|\btpm\b|throttl|overloaded"
    r"|more credits"
    r"|api.?key (is )?(not valid|invalid|expired)|(invalid|incorrect|missing).(x-)?api.?key"
    r"|authentication.(error|failed)|unauthorized|security token|request signature"
    # These are about the tools that are configured now, not about old calls.
    r"|\btools[.\[]\d|toolconfig\.|function_declarations|tool names must be unique"
)
_CALL_ID = r"(tool_use.id|tool_?use_?id|call.id|tool_calls\W+\d+\W+id)"
_ATTACHMENT = r"(image|pdf|document|file|media|audio|video|attachment)"

# The first match decides, so a specific pattern comes before a general one.
_PATTERNS = {
    Cause.MISSING_REASONING: (
        r"missing an? thought.?signature|reasoning_content.{0,60}(missing|passed back)"
        r"|missing reasoning_content|must (include|contain) reasoning_content"
        r"|expected thinking or redacted_thinking|must start with a thinking block"
    ),
    Cause.SIGNED_REASONING: (
        r"encrypted.content|(could not|failed to|unable to) decrypt|thinking\.signature"
        r"|invalid (signature|data) in (redacted_)?thinking|thought.?signature"
        r"|thinking.{0,60}cannot be modified|reasoning.{0,40}(signature|not supported.{0,20}model)"
        r"|item with id.{0,200}not found|provided without its required|duplicate item found"
        r"|invalid input\[\d+\]\.id\b|item.{0,40}(does not belong|different.{0,20}resource)"
        r"|reasoning (item|part|content|details).{0,80}(not found|expired|invalid)"
        r"|(doesnt|does not) support reasoning ?content|cannot contain thinking"
        r"|messages.{0,80}(reasoning|thinking).{0,60}(unsupported|not permitted)"
        r"|must contain (non-whitespace )?thinking|thinking\.thinking"
    ),
    Cause.IMAGE_DIMENSIONS: (
        r"image.{0,60}(dimension|resolution|width|height).{0,60}(exceed|too large|limit)"
        r"|exceeds? the dimension limit"
    ),
    Cause.ATTACHMENT_COUNT: (
        r"too (many|much) (images|documents|media|files)|contains \d+ images"
        r"|(at most|maximum of|more than|up to) \d+ (image|document)"
        r"|(number of|max(imum)?) images|image count"
    ),
    Cause.ATTACHMENT_SIZE: (
        r"(image|pdf|document|file)( size| data| file)?( is| was)? (exceeds?|too (large|big))"
        r"|image_too_large|image.{0,40}(below|larger than|less than) \d+ ?mi?b"
        r"|(image_url|file_data).{0,20}string too long"
    ),
    Cause.UNSUPPORTED_ATTACHMENT: (
        r"unknown variant (image_url|file|input_audio)|image_url is only supported"
        rf"|(not|doesnt) support (\w+ )?({_ATTACHMENT}s?\b|vision|multimodal)"
        rf"|{_ATTACHMENT}s?( inputs?| content)? (is |are )?not (supported|enabled)"
        r"|no endpoints found that support (image|file)|not a (multimodal|vision) model"
        r"|media type.{0,100}not supported|unsupported (mime|media|file).?type"
        r"|mime.?type.{0,100}not supported"
    ),
    Cause.BAD_DOCUMENT: (
        r"\bpdf\b.{0,60}(not valid|invalid|password|encrypted|pages|corrupt)|\d+ pdf pages"
        r"|(invalid|process|parse|read)( the)? pdf|document has no pages|\.(pdf|document)\.source"
        r"|duplicate document names|document file name|file.{0,30}(badly formatted|corrupted)"
        r"|invalid.{0,40}file_data"
    ),
    Cause.BAD_IMAGE: (
        r"(process|decode|load|parse|identify|download)(ing)? (the |input )?image|\.image\.source"
        r"|(invalid|unsupported|not represent a valid|not a valid).(base64.)?image"
        r"|image.{0,60}(not valid|invalid|not match|cannot be empty|corrupt|media type|mime)"
        r"|url scheme must be|image_parse_error|invalid.{0,40}image_url"
    ),
    Cause.UNPAIRED_CALL: (
        r"tool_use.{0,200}without.{0,40}tool_result|unexpected tool_use_id"
        r"|no tool (output|call) found|must be followed by tool messages|tool use concurrency"
        r"|role tool must be a response|expected toolresult blocks|number of function response"
        r"|toolresult blocks.{0,60}exceeds|function (call|response) turn comes immediately"
        r"|tool call result does not follow|same number of function calls"
    ),
    Cause.CALL_ID: (
        rf"{_CALL_ID}.{{0,100}}(unique|duplicat|pattern|too long|at most|must be|empty|constraint)"
        rf"|(duplicate.{{0,60}}|invalid \S*){_CALL_ID}|duplicate ids|multiple tool_result blocks"
    ),
    Cause.TOOL_NAME: (
        r"(tool_?use|function_?call|function_?response)\.name"
        r"|(input|tool_calls)\W+\d+\W+(function\.)?name|function name was"
        r"|invalid (tool|function) name"
    ),
    Cause.TOOL_INPUT: (
        r"tool_?use\.input|function_?call\.args|function\.arguments"
        r"|invalid (function|tool.call) arguments|arguments.{0,60}(valid json|json format)"
    ),
    Cause.EMPTY_CONTENT: (
        r"(content|text|message|assistant|parts).{0,80}(non-?empty|non-whitespace|is blank"
        r"|(not|cannot) be empty|is empty)|content or tool_calls|at least one parts field"
        r"|empty (text|content|message)|final block.{0,60}cannot be thinking"
        r"|must have a text parameter|required oneof field data"
    ),
    Cause.BAD_CHARACTERS: (
        r"surrogate|(invalid|not valid) (utf-?8|unicode)|unexpected end of hex escape"
        r"|null (byte|character)|u0000|disallowed special token"
    ),
    Cause.TEXT_LENGTH: r"(content|output|text).{0,20}string (too long|should have at most)",
    Cause.REQUEST_SIZE: (
        r"request.too.large|(entity|payload|body|content|data size)( is)? too large"
        r"|request exceeds the maximum size|payload size exceeds|too many total.{0,10}bytes"
    ),
    Cause.CONTEXT_SIZE: (
        r"too large to compact|(prompt|input|conversation)( is)? too long|context.(length|window)"
        r"|context (size|limit)|token count.{0,40}exceeds|maximum (prompt|allowed input) length"
        r"|reduce the length of the messages|too many tokens|token limit|range of input length"
    ),
    Cause.FILTERED: (
        r"data.?inspection.?failed|input.{0,30}(inappropriate|sensitive) content"
        r"|content exists risk|prompt.{0,40}(flagged|content management policy)"
    ),
    Cause.UNEXPLAINED: (
        r"contains (an )?invalid (argument|parameter)|improperly formed request"
        r"|invalid (request body|api parameter)|messages (do not match|must be a)"
        r"|messages parameter is illegal|^\W*(400 )?bad request\W*$|400.{0,15}\(no body\)"
        r"|^\W*provider returned error\W*$"
    ),
}

_NUMBER = r"(\d[\d,]*(?:\.\d+)?) ?([km]i?b)?"
_LIMIT_PATTERNS = (
    rf"> {_NUMBER}",
    rf"(?:max(?:imum)?|at most|limit|up to|below|more than|or equal to)\D{{0,50}}{_NUMBER}",
    rf"exceeds? {_NUMBER}",
)
_UNITS = {"k": 2**10, "m": 2**20}
# An error can quote the whole request. What it says about it comes first.
_CHARACTERS_READ = 4000


def classify(text: str, status: int | None = None) -> Refusal | None:
    """Return what an error refuses, or None if it is not about the history.

    `status` is the HTTP status, if it is known.
    """
    # Gateways wrap an error in JSON several times, and providers quote names in different ways.
    plain = re.sub(r"[\\`'\"]", "", text[:_CHARACTERS_READ].lower())
    plain = " ".join(plain.split())
    if status in _NOT_ABOUT_HISTORY_STATUSES or re.search(_NOT_ABOUT_HISTORY, plain):
        return None
    for cause, pattern in _PATTERNS.items():
        if re.search(pattern, plain):
            if cause is Cause.UNEXPLAINED and status not in (None, 400, 422):
                return None
            return Refusal(cause, text, _limit(plain))
    return Refusal(Cause.REQUEST_SIZE, text) if status == 413 else None


def _limit(text: str) -> int | None:
    """Return the limit that an error names, such as 5242880 for "exceeds 5 mb maximum"."""
    for pattern in _LIMIT_PATTERNS:
        if match := re.search(pattern, text):
            number, unit = match.groups("")
            return int(float(number[:20].replace(",", "")) * _UNITS.get(unit[:1], 1))
    return None
