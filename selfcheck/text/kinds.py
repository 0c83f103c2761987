"""Which sentences state nothing: courtesies, refusals, questions and introductions.

A sentence is let off only when every clause of it is, so that "Sure, it is 500 m tall" and
"I can't be sure, but he died in 1990" are still checked.
"""

import re
from typing import Literal

from selfcheck.text.grammar import FINITE, subject
from selfcheck.text.language import has_han
from selfcheck.text.words import names

Kind = Literal["claim", "advice", "refusal", "courtesy", "question", "heading", "code"]

_SOURCE = (
    r"(?:passages?|documents?|context|sources?|texts?|articles?|information|data|materials?"
    r"|results|knowledge base)"
)
_ZH_SOURCE = "(?:资料|資料|文档|文檔|文件|文中|上下文|材料|信息|資訊|内容|內容|知识库|知識庫)"


def _either(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE)


_REFUSAL = _either(
    r"(?:i|we)(?: really| simply)? (?:can ?not|can't|could ?not|couldn't|won't|will not|did"
    r" not|didn't)"
    r" (?:\w+ly )?(?:find|answer|help|assist|provide|say|tell|determine|verify|confirm|give|locate"
    r"|be sure|be certain|comply|share|discuss|comment|access|do"
    r" that|fulfil+|see|recall|offer)\b.*",
    r"(?:(?:i|we)(?:'m|'re| am| are| was| were) )?(?:unable|not able) to"
    r" (?:answer|find|provide|help"
    r"|determine|assist|give|say|verify|confirm|locate|access|share)\b.*",
    r"(?:i|we) (?:do not|don't) (?:know\b.*|have (?:\w+ ){0,3}(?:information|data|details|access"
    r"|knowledge|answer|context)\b.*)",
    r"i(?:'m| am) not (?:sure|certain|aware|familiar)\b.*|i (?:have|found) no \w+.*|no comment|no"
    r" idea",
    rf"(?:the|these|this|your|none of the|passage)(?: \w+){{0,2}}(?: {_SOURCE})(?: provided|"
    r" given)?"
    r" (?:do|does|did)(?: not|n't) (?:\w+ly )?(?:provide|contain|mention|say|specify|include|state"
    r"|cover|give|address|answer|offer|discuss)\b.*",
    rf"none of the (?:\w+ )?{_SOURCE} (?:provide|contain|mention|say|specif|state|cover|address).*",
    r"there(?: is|'s| was) (?:no|not enough|insufficient) (?:\w+ )?(?:information|mention)\b.*",
    r"(?:no|not enough|insufficient) (?:\w+ )?(?:information|answer)\b.*",
    r"(?:that|this|it|the answer)(?: information)?(?: is not| isn't|'s not) (?:\w+ )?in (?:\w+"
    rf" ){{1,2}}{_SOURCE}",
    rf"not in the {_SOURCE}|it is not possible to (?:answer|determine|say)\b.*",
    r"(?:因此|所以|目前)?(?:我们?|我們)?(?:目前|暂时|暫時|也|并|並)?(?:无法|無法|不能|没法|沒法|未能|没能)"
    r"(?:为您|為您|为你|从.{1,12}中|根据.{1,12}|准确)?(?:回答|找到|确定|確定|确认|確認|给出|給出|帮|幫|协助|得知).*",
    r"我们?(?:目前|暂时|也|并|並)?(?:不知道|不清楚|不了解|不太?确定|不太?確定|[没沒]有找到|未找到|[无無]法|不能).*|不知道",
    rf".{{0,10}}{_ZH_SOURCE}[中里裡]?(?:并|並|都|均)?(?:没有|沒有|未|不包含)"
    r"(?:明确|明確)?(?:提及|提到|提供|说明|說明|包含|找到|给出|涉及|相关|相關|关于|關於|有关|有關).*",
    rf"(?:没有|沒有|未|暂无)(?:找到)?(?:相关|相關|足够|足夠)的?{_ZH_SOURCE}",
)
_COURTESY = _either(
    r"sure(?: thing)?|certainly|of course|absolutely|ok(?:ay)?|alright|hello(?: there)?|hi(?:"
    r" there)?"
    r"|hey|well|unfortunately|however|therefore|so|overall|in summary|good luck|enjoy|no"
    r" problem|sorry"
    r"|(?:you're|you are) welcome|good (?:morning|afternoon|evening)|have a (?:\w+ )day|best"
    r" regards",
    r"i(?:'m| am) (?:\w+ )?(?:sorry|afraid)|i apologi[sz]e(?: for .*)?|as an ai(?: language)?(?:"
    r" model| assistant)?",
    r"(?:(?:that's|that is|what) an? )?(?:great|good|excellent|interesting) question",
    r"thanks|thank you|thank(?:s| you)(?: \w+ much)? for \D*",
    r"(?:i'd be |i would be |i'm |i am |i'll be )?(?:happy|glad) to (?:help|assist)\D*|i can"
    r" help\D*",
    r"(?:i )?hope (?:this|that|it|these)(?: \w+)? (?:helps?|answers|is helpful|was helpful)\D*",
    r"(?:please |just )?(?:let me know|feel free to|don't hesitate to|do not hesitate to)\D*",
    r"if you (?:have|need|want|would like|'d like) (?:any|more|further|additional|other)\D*",
    r"(?:please )?(?:provide|give me|share) (?:me with )?(?:more|additional|further) \D*",
    rf"(?:based on|according to) (?:\w+ ){{1,3}}{_SOURCE}(?: provided| given)?",
    r"您好|你好|好的|当然(?:可以)?|當然(?:可以)?|没问题|沒問題|[谢謝]{2}.{0,8}|感[谢謝][您你].{0,8}|(?:很|非常)?抱歉|[对對]不起|很遗憾|不客气",
    r"希望.{0,14}(?:帮|幫|有用).{0,6}|如(?:果)?[您你]?[还還]?(?:有|需).{0,8}(?:问题|問題|疑问|疑問|需要|帮助|信息)"
    r"|(?:请|請|欢迎|歡迎)(?:随时|隨時|继续|告诉我).{0,10}|祝[您你].{0,10}",
    rf"根[据據].{{0,10}}{_ZH_SOURCE}",
)
_INTRODUCTION = _either(
    r"(?:here(?:'s| is| are)|below (?:is|are)|the following (?:is|are)) (?:\w+ ){0,5}?"
    r"(?:summary|overview|answer|steps|tips|ways|list|explanation|breakdown|details|points|example|code)\b.*",
    r"(?:以下|下面)是.{0,30}",
)
_PRESENTS = re.compile(
    r"\b(?:here(?:'s| is| are)|below|follow(?:s|ing)?|steps)\b|以下|如下|下面", re.I
)
_GIVES_A_REASON = re.compile(r"\b(?:since|because|given that)\b|由[于於]|因[为為]|既然", re.I)
_CLAUSE = re.compile(
    r"[,;:!.](?:\s|$)|[，；：！。"
    r"—]|\s[-–]\s|\b(?:but|although|though|because|except)\b|但是?|不过|不過",
    re.IGNORECASE,
)
_ADVICE = _either(
    r"(?:[^:：]{1,50}: |(?:also|finally|first|next|then|if [^,]+|to [^,]+), )?(?:please |always"
    r" |never |just )?"
    r"(?:try|avoid|consider|keep|make|stick|limit|create|use|get|go|take|set|stay|establish|maintain"
    r"|practi[sc]e|reduce|ensure|remember|don't|do not|be|choose|put|turn|cut|skip|start|talk|ask"
    r"|consult|check|eat|drink|read|write|wake|wind|give|find|invest|manage|aim|focus|plan|stop|relax"
    r"|exercise|leave|follow|develop|build|spend|see|seek|dim|switch|save|add|pay|learn)"
    r" (?!is\b|are\b|was\b|has\b|of\b|can\b|helps\b)",
    r".{0,40}\b(?:you (?:should|could|might|may want|can try|can also)|i (?:would"
    r" )?(?:recommend|suggest)"
    r"|it(?:'s| is) (?:also )?(?:best|a good idea|important|advisable|helpful|wise) to)\b",
    r"(?:[^：]{1,12}：|睡前|平[时時]|每天|首先，|其次，|最[后後]，|另外，)?[你您]?"
    r"(?:建[议議]|[请請]|[尽盡]量|避免|保持|不要|别|最好|[尝嘗][试試]|可以[试試尝嘗]|注意|[记記]得|养成|減少|减少|坚持|少喝|少吃|适当)",
)


def kind_of(sentence: str) -> Kind:
    """What a sentence, already free of Markdown, is doing."""
    text = sentence.replace("’", "'")
    if len(text) > 600:
        return "claim"
    if text.rstrip("\"'”)").endswith(("?", "？")) and not re.search(r"\d|you know|知道", text):
        return "question"
    clauses = [c for part in _CLAUSE.split(text) if (c := re.sub(r"^\W+|\W+$", "", part))]
    rest = [c for c in clauses if not _COURTESY.fullmatch(c)]
    if not rest:
        return "courtesy"
    if _REFUSAL.fullmatch(rest[0]) and not _turns_to_a_claim(text, rest[1:]):
        return "refusal"
    if text.endswith((":", "：")) and _only_introduces(text, rest):
        return "heading"
    if len(rest) == 1 and _INTRODUCTION.fullmatch(rest[0]) and not re.search(r"\d", text):
        return "heading"
    return "advice" if _ADVICE.match(text) else "claim"


def _turns_to_a_claim(text: str, clauses: list[str]) -> bool:
    others = [c for c in clauses if not _REFUSAL.fullmatch(c) and not _ADVICE.match(c)]
    contrast = re.search(r"\w.*(?:\bbut\b|[;:：；—])", text) is not None
    return any(
        contrast or has_han(c) or FINITE.search(c) or re.search(r"\d|'s\b", c) for c in others
    )


def _only_introduces(text: str, clauses: list[str]) -> bool:
    """Whether a line before a list says nothing checkable besides."""
    if _GIVES_A_REASON.search(text):
        return False
    if _PRESENTS.search(text):
        return not any(not has_han(c) and subject(c) and not _PRESENTS.search(c) for c in clauses)
    if has_han(text):
        return re.search(r"\d", text) is None
    return not (FINITE.search(text) and (re.search(r"\d", text) or names(text)))
