"""Find where a prompt says that the work before it does not work. Only English is understood."""

import re

from opencode_introspect.review.prose import sentences

_NOT = r"(?:\ not|n'?t|\ no\ longer)"
_AUXILIARY = r"(?:do|does|did|is|are|was|wo|has|have|'s|seems?)"
#: "Still" says that a fault is still there, unless it is one of these.
_STILL = re.compile(r"\bstill?\b")
_HARMLESS_STILL = re.compile(
    r"""(?x)\b(?:can|could|should|will|would|may|might|must|to|if|whether|that|while|and)
        \ (?:\w+\ ){0,2}still\b(?!\ (?:\w+\ ?)?(?:not|n'?t)\b)
    |\b(?:we|you)(?:'re|\ are)?\ still\ (?!see|get|break)|\bthere(?:'s|\ is|\ are)\ still\b
    |\bstill\ (?:not\ |do\ ?n[o']?t\ )?(?:\w+ly\ |quite\ )?
        (?:sure|clear|understand|know|want|need|like|prefer|think|feel|believe|get\ (?:it|why))
    |\bstill\ (?:\w+ly\ )?(?:work|runn|us|go|wait|pass|pend|plann|try|learn|fine|ok|good|valid
        |relevant|required|necessary|possible|true|worth|an?\b|in\ (?:progress|draft)|to\b|have\ to
        |open\b|un(?:clear|sure)|not\ (?:\w+ly\ )?(?:perfect|great|ideal))"""
)
#: Other ways to say so. These need no words in common with the work either.
_PERSISTS = re.compile(
    rf"""(?x)n[o']?t\ (?:seem\ to\ )?(?:have\ )?(?:changed?\W*$|taken?\ [ae]ffect)
    |(?:^|,\ |\b(?:get|getting|got|see|seeing)\ )(?:the\ )?same
        (?:\W*$|\ (?:issue|error|problem|thing|result)\b
        (?!\?|(?:\ is)?(?:\ happen\w+|\ occur\w+)?\ (?:for|in|on|with|to)\b))
    |(?:^\W*|\b(?:it|that|this|fix|change)\ ?)(?:{_AUXILIARY}\ ?)*(?:not|n'?t)
        \ (?:work|fix|help|correct\b)
    |\bnothing\ (?:has\ )?(?:changed|happen)|\byou\ broke\b|\bmade\ (?:it|things)\ worse
    |^\W*no\ (?:changes?|luck|difference|effect)\W*$
    |\b(?:there(?:'s|\ is)|(?:you|this|that|it)\ (?:introduced|caused))\ a\ regression\b(?!\ test)
    |\b(?:problem|issue|error|bug)\ (?:persists|remains|is\ back)
    |\b(?:failed|fails|broken|broke|crashed)
        \ (?:again|(?:for|with|in)\ the\ (?:exact\ |very\ )?same\ (?:reason|error|way))\b
    |\bit\ (?:crashes|fails|breaks|hangs)\ now\b|\b(?:is|are)\ (?:now\ broken|broken\ now)
    |^now\ (?:\w+\ ){{1,3}}(?:is\ (?:broken|blank)|crashes|fails)\b
    |^i\ (?:just\ )?(?:tested|tried|(?:re-?)?ran)\ (?:it|that|this|again)\b
        .*(?:\b(?:not|no|neither|nothing|fail\w*|error)\b|n't)"""
)
#: A fault that may be in something else.
_FAULT = re.compile(
    rf"""(?x)\bi(?:'m|\ am)?\ (?:now\ )?(?:get|got|getting|see|seeing)\ (?:\w+\ ){{1,2}}error
    |{_AUXILIARY}{_NOT}\ (?:seem\ to\ )?(?:\w+\ )?
        (?:work|show|appear|load|render|updat|open|display|appl[yi]|correct|resolv|deploy|visible)
    |\b(?:it|this|that)\ (?:\w+ly\ )?(?:does|did|wo)\ ?n[o']?t\ (?!need|have\ to|matter|make|mean)
    |{_AUXILIARY}{_NOT}\ \w+(?:ed|ing)\ (?:correctly|properly|right\b(?!\ now|\ away))
    |n[o']?t\ seems?\ to\b|\bseems?\ (?:to\ )?not\b
    |\bi\ (?:do\ ?n[o']?t|can'?t|cannot)\ see\b|\b(?:bugged|crashes)\b|\bnot\ working
    |\b(?:is|are|looks?|seems?)\ (?:now\ )?(?:broken|wrong|incorrect|blank)\b"""
)
#: With no subject but "it", or none at all, a sentence can only be about the work before it.
_NO_OTHER_SUBJECT = re.compile(
    rf"""(?x)\W*(?:(?:now|but|no|nope|ok|okay|hm+|well|and)\W+){{0,2}}
    (?:(?:it|they)\ ?(?:now\ )?(?:{_AUXILIARY}|'re|crashes)|{_AUXILIARY}{_NOT}|not\ working)"""
)
_FAILING_CHECK = re.compile(
    r"""(?x)^(?:\S+\ ){0,4}"?(?:tests?|lint\w*|build|ci|pipeline|type-?check|validate)(?::\w+)?"?
    \ (?:(?:is|are|has|have)\ )?(?:now\ |just\ )?(?:fail(?:s|ing|ed|ures)?|broken|red)\b"""
)
_ERROR_LINE = re.compile(
    r"(?m)^[^\w\n]*(?:\S{1,200}[\d)]:? (?:- )?)?(?:Uncaught (?:\(in promise\) )?|Unhandled |Type )?"
    r"(?:[\w.]{0,80}(?:Error|Exception)|ERROR|error|FAIL\w*|panic|fatal|Could not|Failed to)"
    r"\b[:\[\] ].{15,}"
)
#: A frame of a stack, or the marks under a line of code. Only a tool writes these.
_TRACE_LINE = re.compile(r"(?m)^ +at .{1,300}:\d+\)?$|^[ |│╵]*[\^~]+ *$")
#: What follows a file's name in an error. A bundler may add an extension or a query to the name.
_LINE_NUMBER = r"""(?:\.js)?(?:\?[\w=]{1,30})?(?::| ?\(|", line )\d"""
_TYPED_COMMAND = re.compile(r"[$❯>%] (\S.{8,200}?) *\n")
_QUESTION = re.compile(r"(?:is|are|do|does|can|could|should|will|would)\b.*\?")
_WISH = re.compile(r"\b(?:so|possible|want|should|make|ensure|if|need|verify)\b")
#: The sentence asks about a fault, or adds another one.
_ASKS_OR_ADDS = re.compile(r"^why|\balso\b|.{60}\?$")
_NEW_TOPIC = re.compile(
    r"\W*(?:\w+\W+){0,3}?(?<!not )(?:great|perfect|thanks|nice|good|cool|awesome|works|worked|also"
    r"|next|another|if|make sure|ensure|unrelated|separately)\b"
)
#: An attachment's label, or a passage that the prompt opens by quoting.
_NOT_OWN_WORDS = re.compile(r'\[\w+ [^\]]{1,30}\]|^\s*["“][^"”]{40,}["”]')
_COMMON_WORDS = frozenset(
    """this that with when have from there what error work working does doesn should also just still
    seem seems like look looks show showing correct correctly wrong broken anymore please
    really doesnt didnt pretty""".split()
)
_MAX_PASTED_LENGTH = 20_000
# With fewer of its words in common with the work, a sentence may have them by chance.
_MIN_SHARE_ON_TOPIC = 0.3
# A longer sentence has a subject of its own, so its "it" may not be the work.
_WORDS_OF_BRIEF_COMPLAINT = 25


def complaint(prompt: str, topic: str) -> str | None:
    """Return the sentence in which a prompt says that the work on some topic does not work."""
    opening = sentences(_NOT_OWN_WORDS.sub("", prompt[:1000]))[:2]
    for sentence in opening:
        lower = sentence.lower()
        if sentence is opening[0] and _NEW_TOPIC.match(lower) and not _STILL.match(lower):
            if " but " not in lower or "unrelated" in lower:
                return None
            lower = lower.partition(" but ")[2]
        if _QUESTION.match(lower):
            continue
        if _says_still(lower):
            return sentence
        if _PERSISTS.search(lower):
            first_clause = lower.partition(", ")[0]
            statement = first_clause if _PERSISTS.search(first_clause) else lower
            is_brief = len(statement.split()) <= _WORDS_OF_BRIEF_COMPLAINT
            return sentence if is_brief or _is_about(" ".join(opening), topic) else None
        if sentence is opening[0] and _is_fault_of_the_work(lower):
            return sentence
        if _is_fault(lower):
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


def error_in(prompt: str, file_names: list[str], reply: str) -> str | None:
    """Return a pasted error, if it is in one of these files or from a command of the reply."""
    errors = list(_pasted_errors(prompt[:1000]).values())
    if not errors and _TRACE_LINE.search(prompt[:1000]):
        errors = [" ".join(prompt[:300].split())]
    if not errors:
        return None
    command = _TYPED_COMMAND.match(prompt)
    is_in_file = any(
        re.search(rf"(?<![\w.-]){re.escape(name)}{_LINE_NUMBER}", prompt[:2000])
        for name in set(file_names)
        if name in prompt[:2000]
    )
    return errors[0] if is_in_file or (command and command[1] in reply) else None


def _is_fault(text: str) -> bool:
    return bool(_FAULT.search(text)) and not (_WISH.search(text) or _ASKS_OR_ADDS.search(text))


def _is_fault_of_the_work(sentence: str) -> bool:
    """Tell whether a sentence opens with a fault, and names nothing else that could have it."""
    clause = sentence.partition(", ")[0] if _ASKS_OR_ADDS.search(sentence) else sentence
    return bool(_NO_OTHER_SUBJECT.match(clause)) and _is_fault(clause) and not clause.endswith("?")


def _says_still(sentence: str) -> bool:
    is_question = sentence.startswith(("why", "how", "what"))
    return bool(_STILL.search(sentence)) and not (is_question or _HARMLESS_STILL.search(sentence))


def _pasted_errors(text: str) -> dict[str, str]:
    """Map each line with an error, without its numbers and ids, to the whole line."""
    lines = (line[:300] for line in _ERROR_LINE.findall(text[:_MAX_PASTED_LENGTH]))
    return {re.sub(r"[\w-]*\d[\w-]*", "", line).strip(): line for line in lines}


def _is_about(text: str, topic: str) -> bool:
    words = _long_words(text)
    return len(words & _long_words(topic)) > _MIN_SHARE_ON_TOPIC * len(words)


def _long_words(text: str) -> set[str]:
    """Return the first letters of each meaningful word, so that typos and endings do not count."""
    return {
        word[:6] for word in re.findall(r"[a-z]{4,}", text.lower()) if word not in _COMMON_WORDS
    }
