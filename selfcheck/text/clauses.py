"""A compound sentence as self-contained statements, by rule.

The rules cut only where both sides are plainly clauses. A sentence that they leave whole is
still checked, so a missed cut costs precision and hides nothing.
"""

import re

from selfcheck.text.grammar import FINITE, VERB, subject
from selfcheck.text.language import has_han
from selfcheck.text.sentences import trim
from selfcheck.text.statements import bare

_ADVERB = r"(?:(?:also|later|then|now|still|[a-z]+ly) )?"
_JOINT = re.compile(
    rf"(?P<own>; (?:and |but |however, )?|, (?:and|but|while|whereas) "
    rf"|(?<!,) (?:and|but) (?=(?:it|he|she|they) |the (?:\w+ ){{1,2}}(?:is|are|was|were|has) ))"
    rf"|,? (?:and|but) (?={_ADVERB}{VERB})"
    r"|(?P<zh>；|，?(?:并且|並且|而且|但是)|，(?:同时|同時|但|且|还|還|也)|，?(?<![合吞兼归])[并並](?![发發行列购購入非不未没沒无無联存]))"
)
_SHARED = re.compile(rf"{_ADVERB}{VERB}")
# What follows these depends on what came before, so a cut would change the meaning.
_SCOPE = re.compile(
    r"\b(?:if|unless|when|whether|that|who|which|because|either|between|said|says)\b"
    r"|如果|假如|若|只要|只有|虽然|雖然|尽管|不仅|不僅|不但|认为|表示",
    re.IGNORECASE,
)
_OPEN, _CLOSE = "(（“「[", ")）”」]"
_PARTICIPLE = re.compile(r"\b(?:is|are|was|were|been|has|have|had) (?=(?:\w+ly )?\w+e[dn]\b)")


def split(sentence: str) -> list[tuple[int, int, str]]:
    """(start, end, subject to put first) for each clause. Together they span the sentence."""
    if len(sentence) > 1000:
        return [(0, len(sentence), "")]
    found: list[tuple[int, int, str]] = []
    start = body = 0
    carried = ""
    for joint in _JOINT.finditer(sentence):
        left, right = sentence[body : joint.start()], sentence[joint.end() :]
        topic = carried or subject(bare(left) if left.strip() else "")
        next_carried = _subject_after(joint, left, right, topic)
        if next_carried is None:
            continue
        cut = joint.start() + (joint[0][0] in ",;，；")
        found.append((*trim(sentence, start, cut), carried))
        start, body, carried = cut, joint.end(), next_carried
    return [*found, (*trim(sentence, start, len(sentence)), carried)]


def statement(clause: str, carried: str) -> str:
    """A clause after a cut, without its conjunction and with the subject that it shares."""
    clause = re.sub(
        r"^(?:(?:and|but|while|whereas) |并且|並且|而且|但是|同时|同時|[但且并並])", "", clause
    )
    clause = carried + ("" if has_han(carried) or not carried else " ") + clause
    return clause[:1].upper() + clause[1:]


def _subject_after(joint: re.Match[str], left: str, right: str, topic: str | None) -> str | None:
    """None where no cut belongs; otherwise the subject that the right side lacks, or ''."""
    unclosed = sum(map(left.count, _OPEN)) != sum(map(left.count, _CLOSE)) or left.count('"') % 2
    if unclosed or _SCOPE.search(left):
        return None
    if joint["zh"]:
        if len(left) < 5 or len(right) < 5:
            return None
        return "" if joint[0] == "；" or subject(right) else topic or ""
    if not FINITE.search(left) or len(right.split()) < 2:
        return None
    if not _SHARED.match(right):
        lists = joint[0].startswith(", and") and ", " in bare(left)
        own = subject(right[0].upper() + right[1:])
        return (
            "" if own and not (lists and own.lower() not in ("it", "he", "she", "they")) else None
        )
    is_past = re.match(rf"{_ADVERB}\w+ed\b", right)
    if topic is None or (is_past and (_PARTICIPLE.search(left) or re.search(r"(?:ed|,.*)$", left))):
        return None  # "was born in Oslo and raised in Rome" shares more than its subject
    if is_past and re.search(r"\b(?:is|are|offers|serves|has|have)\b", left):
        return None  # after a present tense, "-ed" is an adjective: "is clean and relaxed"
    return topic
