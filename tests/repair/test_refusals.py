"""A provider's error says what it refuses in the history, or that it is about something else."""

import json

import pytest

from opencode_introspect.recovery.refusals import Cause, classify
from opencode_introspect.recovery.stuck import is_abandoned

DAY = 86_400_000
REFUSALS = {
    Cause.SIGNED_REASONING: [
        "[invalid_encrypted_content] The encrypted content could not be verified.",
        "[invalid_request_error] reasoning `encrypted_content` was not issued to this caller",
        "messages.1.content.0: Invalid `signature` in `thinking` block",
        "messages.1.content.0: Invalid `data` in `redacted_thinking` block",
        "messages.3.content.0.thinking.signature: Field required",
        "`thinking` or `redacted_thinking` blocks in the latest message cannot be modified.",
        "Item with id 'rs_01' not found. Items are not persisted when `store` is set to false.",
        "Item 'rs_01' of type 'reasoning' was provided without its required following item.",
        "Invalid 'input[2].id': ''. Expected an ID that contains letters",
        "Corrupted thought signature.",
        "This model doesn't support reasoning content.",
    ],
    Cause.MISSING_REASONING: [
        "Function call is missing a thought_signature in functionCall parts.",
        "thinking is enabled but reasoning_content is missing in assistant tool call message",
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
        "Expected `thinking` or `redacted_thinking`, but found `tool_use`.",
    ],
    Cause.ATTACHMENT_SIZE: ["messages.0.content.2.image.source.base64: image exceeds 5 MB maximum"],
    Cause.IMAGE_DIMENSIONS: ["At least one of the image dimensions exceed max allowed size: 8000"],
    Cause.ATTACHMENT_COUNT: [
        "request contains 52 images, exceeding the maximum of 50 allowed per request",
        "too much media: 0 document pages + 101 images > 100",
        "At most 4 image(s) may be provided in one request.",
    ],
    Cause.BAD_IMAGE: [
        "Could not process image",
        "The image data you provided does not represent a valid image.",
        "Image does not match the provided media type image/png",
        "messages.4.content.0.image.source.base64: image cannot be empty",
        "Unable to process input image. Please retry",
        "You uploaded an unsupported image. Please make sure your image is valid.",
    ],
    Cause.BAD_DOCUMENT: [
        "messages.2.content.0.pdf.source.base64.data: The PDF specified was not valid.",
        "A maximum of 100 PDF pages may be provided.",
        "The document has no pages.",
        "Messages can't contain duplicate document names.",
    ],
    Cause.UNSUPPORTED_ATTACHMENT: [
        "messages[3]: unknown variant `image_url`, expected `text`",
        "No endpoints found that support image input",
        "'file part media type application/zip' functionality not supported.",
    ],
    Cause.CALL_ID: [
        "messages.1.content.2: `tool_use` ids must be unique",
        "messages.1.content.1.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'",
        "Invalid 'input[5].call_id': string too long. Expected a string with maximum length 64",
        "Invalid 'messages[2].tool_calls[0].id': string too long.",
        "Duplicate value for 'tool_call_id' of call_1 in message[5]",
        "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.",
    ],
    Cause.TOOL_NAME: [
        "Value at 'messages.2.member.content.1.member.toolUse.name' failed to satisfy constraint",
        "messages.110.content.1.tool_use.name: String should have at most 200 characters",
        "Invalid 'input[26].name': string does not match pattern.",
        "Invalid 'messages[2].tool_calls[0].function.name': empty string.",
    ],
    Cause.TOOL_INPUT: [
        "messages.1.content.0.tool_use.input: Input should be a valid dictionary",
        "invalid function arguments json string, tool_call_id: call_1",
    ],
    Cause.UNPAIRED_CALL: ["`tool_use` ids were found without `tool_result` blocks after: toolu_01"],
    Cause.EMPTY_CONTENT: [
        "ValidationException: messages: text content blocks must be non-empty",
        "messages: text content blocks must contain non-whitespace text",
        "The text field in the ContentBlock object at messages.11.content.0 is blank.",
        "The content field in the Message object at messages.5 is empty.",
        "the message at position 4 with role 'assistant' must not be empty",
        "Unable to submit request because it must include at least one parts field",
    ],
    Cause.BAD_CHARACTERS: ["The request body is not valid JSON: no low surrogate in string"],
    Cause.TEXT_LENGTH: ["Invalid 'input[5].output': string too long."],
    Cause.REQUEST_SIZE: ["Request Entity Too Large", "Request exceeds the maximum size"],
    Cause.CONTEXT_SIZE: [
        "Conversation history too large to compact - exceeds model context limit",
        "prompt is too long: 210000 tokens > 200000 maximum",
        "Input is too long for requested model.",
    ],
    Cause.FILTERED: ["Input text data may contain inappropriate content."],
    Cause.UNEXPLAINED: ["Request contains an invalid argument.", "Bad Request"],
}


@pytest.mark.parametrize(
    ("cause", "text"), [(cause, text) for cause, texts in REFUSALS.items() for text in texts]
)
def test_a_refusal_names_its_cause_even_inside_a_gateway_s_error(cause, text):
    assert classify(text, 400).cause is cause
    if cause is not Cause.UNEXPLAINED:
        wrapped = json.dumps({"error": {"raw": json.dumps({"error": {"message": text}})}})
        assert classify(f"Provider returned error {wrapped}").cause is cause


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("You exceeded your current quota, please check your plan and billing details.", 400),
        ("Your credit balance is too low to access the Anthropic API.", 400),
        ("API key not valid. Please pass a valid API key. INVALID_ARGUMENT", 400),
        ("Request too large for gpt-5 on tokens per min (TPM): Limit 30000", 413),
        ("Too many tokens, please wait before trying again.", 429),
        ("Too many tokens, please wait before trying again.", None),
        ("The request signature we calculated does not match the signature you provided.", 403),
        ("tools.12.custom.name: String should match pattern", 400),
        ("Invalid schema for function 'search': context_length is not an object", 400),
        ("Unsupported parameter: 'temperature' is not supported with this model.", 400),
        ("The model `scribe` does not exist or you do not have access to it.", 404),
        ("Request is missing x-opencode-session and cannot be routed efficiently.", 400),
        ("Provider returned error", 502),
        ("Overloaded", 529),
        ("The operation was aborted.", None),
    ],
)
def test_an_error_about_something_else_is_no_refusal(text, status):
    assert classify(text, status) is None


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("messages.258.content.1.image.source: image exceeds 5 MB maximum", 5_242_880),
        ("image exceeds 5 MB maximum: 5895160 bytes > 5242880 bytes", 5_242_880),
        ("image dimensions exceed max allowed size for many-image requests: 2000 pixels", 2000),
        ("request contains 98 images, exceeding the maximum of 50 allowed per request", 50),
        ("'input[5].call_id': string too long. Expected a string with maximum length 64", 64),
        ("This model's maximum context length is 128,000 tokens. You requested 150000", 128_000),
        ("Could not process image", None),
    ],
)
def test_the_limit_is_read_from_the_error(text, limit):
    assert classify(text).limit == limit


def test_a_session_is_abandoned_after_a_month_or_a_week_of_other_work():
    assert not is_abandoned(0, newest_use=0, now=20 * DAY)
    assert not is_abandoned(0, newest_use=3 * DAY, now=20 * DAY)
    assert is_abandoned(0, newest_use=8 * DAY, now=8 * DAY)
    assert is_abandoned(0, newest_use=0, now=31 * DAY)
