"""Find where a prompt says that the work before it does not work. Only English is understood."""

import re

from opencode_introspect.review.prose import sentences

_NOT = r"(?:\ not|n'?t|\ no\ longer)"
_AUXILIARY = r"(?:do|does|did|is|are|was|wo|has|have|'s|seems?)"
#: The fault that was to be fixed is still there. This needs no words in common with the work.
_PERSISTS = re.compile(
    rf"""(?x)\bstill?\ (?:\w+\ )?(?:not\b|(?:does|is|did|wo|ca|do|are)n'?t\b
        |no\b|broken|wrong|fail|errors?|crashes|hangs|too\b|exists
        |seems\ to\ be\ an?\ (?:issue|problem)
        |there\b|the\ same|happens|sees?\b|gets?\b|shows|says|throws|stuck|empty|blank|red\b
        |(?!work|runn|us|go|wait|pass|think|pend|plann|try|look|learn|noth|someth|anyth)\w+ing\b)
        (?!\ (?:\w+ly\ |quite\ )?(?:sure|clear|understand|know|want|need|like|get\ (?:it|why)))
    |(?:\bis|\bare|\bit'?s)\ still\ (?!(?:\w+ly\ )?(?:work|runn|us|go|pass|pend|fine|ok|good|need
        |valid|relevant|required|necessary|possible|true|worth|an?\b|in\ (?:progress|draft)|to\b
        |open\b|un(?:clear|sure)))
    |n[o']?t\ (?:seem\ to\ )?(?:have\ )?(?:changed?\W*$|taken?\ [ae]ffect)
    |(?:^|,\ |\b(?:get|getting|got|see|seeing)\ )(?:the\ )?same
        (?:\W*$|\ (?:issue|error|problem|thing|result)\b(?!\?|\ (?:for|in|on|with)\b))
    |(?:^\W*|\b(?:it|that|this|fix|change)\ ?)(?:{_AUXILIARY}\ ?)*(?:not|n'?t)
        \ (?:work|fix|help|correct\b)
    |\bnothing\ (?:has\ )?(?:changed|happen)|\byou\ broke\b|\bmade\ (?:it|things)\ worse
    |^\W*no\ (?:changes?|luck|difference|effect)\W*$
    |\b(?:problem|issue|error|bug)\ (?:persists|remains)
    |\b(?:failed|fails|broken|broke|crashed)\ again\b|\bit\ (?:crashes|fails|breaks|hangs)\ now\b
    |^i\ (?:just\ )?(?:tested|tried|re-?ran)\ (?:it|that|this|again)\b
        .*(?:\b(?:not|no|neither|nothing|fail\w*|error)\b|n't)"""
)
#: A fault that may be in something else.
_FAULT = re.compile(
    rf"""(?x)\bi(?:'m|\ am)?\ (?:now\ )?(?:get|got|getting|see|seeing)\ (?:\w+\ ){{1,2}}error
    |{_AUXILIARY}{_NOT}\ (?:seem\ to\ )?(?:\w+\ )?
        (?:work|show|appear|load|render|updat|open|display|appl[yi]|correct|resolv|deploy|visible)
    |\bi\ (?:do\ ?n[o']?t|can'?t|cannot)\ see\b|\b(?:bugged|crashes)\b|\bnot\ working|\bstill\ has\b
    |\b(?:is|are|looks?|seems?)\ (?:now\ )?(?:broken|wrong|incorrect|blank)\b"""
)
_FAILING_CHECK = re.compile(
    r"""(?x)^(?:\S+\ ){0,4}"?(?:tests?|lint\w*|build|ci|pipeline|type-?check|validate)(?::\w+)?"?
    \ (?:(?:is|are)\ )?(?:now\ )?(?:fail(?:s|ing|ed|ures)?|broken|red)\b"""
)
_ERROR_LINE = re.compile(r"(?m)^\W*(?:\w*Error|ERROR|error|FAIL\w*|panic|fatal)\b[:\[ ].{15,}")
_QUESTION = re.compile(r"(?:is|are|do|does|can|could|should|will|would)\b.*\?")
_WISH = re.compile(r"\b(?:so|possible|want|should|make|ensure|if)\b")
_NEW_TOPIC = re.compile(
    r"\W*(?:\w+\W+){0,3}?(?<!not )(?:great|perfect|thanks|nice|good|cool|awesome|works|worked|also"
    r"|next|another|if|make sure|ensure|unrelated|separately)\b"
)
_ATTACHMENT = re.compile(r"\[\w+ [^\]]{1,30}\]")
_COMMON_WORDS = frozenset(
    """this that with when have from there what error work working does doesn should also just still
    seem seems like look looks show showing correct correctly wrong broken anymore please""".split()
)
_MAX_PASTED_LENGTH = 20_000
# In a longer sentence, one word in common with the work may be chance.
_WORDS_OF_SHORT_SENTENCE = 4


def complaint(prompt: str, topic: str) -> str | None:
    """Return the sentence in which a prompt says that the work on some topic does not work."""
    opening = sentences(_ATTACHMENT.sub("", prompt[:1000]))[:2]
    for sentence in opening:
        lower = sentence.lower()
        if sentence is opening[0] and _NEW_TOPIC.match(lower):
            if " but " not in lower or "unrelated" in lower:
                return None
            lower = lower.partition(" but ")[2]
        if _QUESTION.match(lower):
            continue
        if _PERSISTS.search(lower):
            return sentence
        if _FAULT.search(lower) and not (_WISH.search(lower) or lower.startswith("why")):
            return sentence if _is_about(" ".join(opening), topic) else None
    return None


def failing_check(prompt: str) -> str | None:
    """Return a prompt's first sentence, if it says that a check fails."""
    opening = "".join(sentences(prompt[:1000].lstrip("1.)- "))[:1])
    return opening if _FAILING_CHECK.match(opening.lower()) and "?" not in opening else None


def repeated_error(prompt: str, earlier_prompt: str) -> str | None:
    """Return an error that the user pasted into both prompts. Its numbers and ids may differ."""
    errors = _pasted_errors(prompt)
    earlier = _pasted_errors(earlier_prompt) if errors else {}
    return next((line for key, line in errors.items() if key in earlier), None)


def error_in(prompt: str, file_names: list[str]) -> str | None:
    """Return a pasted error, if the prompt also points at a line of one of these files."""
    errors = _pasted_errors(prompt[:1000])
    places = set(re.findall(r"([\w.-]{1,80})(?::|\", line )\d", prompt[:2000])) if errors else ()
    return next(iter(errors.values())) if any(name in places for name in file_names) else None


def _pasted_errors(text: str) -> dict[str, str]:
    """Map each line with an error, without its numbers and ids, to the whole line."""
    lines = (line[:300] for line in _ERROR_LINE.findall(text[:_MAX_PASTED_LENGTH]))
    return {re.sub(r"[\w-]*\d[\w-]*", "", line).strip(): line for line in lines}


def _is_about(text: str, topic: str) -> bool:
    words = _long_words(text)
    needed = 1 if len(words) <= _WORDS_OF_SHORT_SENTENCE else 2
    return len(words & _long_words(topic)) >= needed


def _long_words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{4,}", text.lower())) - _COMMON_WORDS
