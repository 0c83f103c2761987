"""The little Chinese grammar that reading needs: subjects, clauses, pronouns and short answers."""

import re

from selfcheck.text.english import Phrases

PHRASES = Phrases(
    comma="，",
    fact="{}是{}",
    true="{}：是",
    false="{}：否",
    unknown="{}未知",
    empty="没有{}",
    about="关于{}，{}",
    total="共有{}个。",
    matching="有{}个的{}。",
    highest="{}的{}最高。",
    lowest="{}的{}最低。",
    each="{}都是{}。",
    between="{}都在{}之间。",
    sum="{}合计{}。",
    difference="{}相差{}。",
    mean="{}的平均值是{}。",
    product="按{}计算是{}。",
    ratio="{}之比是{}。",
    change="{}之间变化了{}。",
    conjunction="和",
)
JOINT = re.compile(
    r"；|，?(?:并且|並且|而且|但是)|，(?:同时|同時|但|且|(?=[还還也]))"
    r"|，?(?<![合吞兼归])[并並](?![发發行列购購入非不未没沒无無联存])"
)
_SUBJECT = re.compile(
    r"([^，。：；、“”]{2,12}?)"
    r"(?:（|\(|是|为|為|在|于|於|位于|位於|出生|成立|拥有|擁有|有|已|将|將|可以|支持|提供|采用)"
)
_SCOPE = re.compile("如果|假如|若|只要|只有|虽然|雖然|尽管|不仅|不僅|不但|认为|表示")
_QUESTION_WORD = (
    "什么时候|什麼時候|哪一?年|什么|什麼|哪里|哪裡|哪儿|哪一?个|哪個|多少|多久|[谁誰几幾]"
)


def subject(sentence: str) -> str | None:
    found = _SUBJECT.match(sentence)
    return found[1] if found and not found[1].isascii() else None


def shared_subject(joint: re.Match[str], left: str, right: str, so_far: str | None) -> str | None:
    if _SCOPE.search(left) or len(left) < 5 or len(right) < 5:
        return None
    return "" if joint[0] == "；" or subject(right) else so_far or ""


def topic(question: str, answer: str) -> str | None:
    """What stands before the question's verb or question word."""
    opening = re.split(
        f"{_QUESTION_WORD}|是否|怎|如何|包[含括]|[能需]|[吗嗎？?]",
        re.sub("^[请請][问問]，?", "", question),
    )[0]
    phrase = subject(opening) or opening.rstrip("的")
    return phrase if 2 <= len(phrase) <= 14 and phrase[0] not in "我你您" else None


def resolve(sentence: str, named: list[str | None]) -> str:
    if pronoun := re.match("(.{1,3}，)?[他她它][们們]?", sentence):
        return f"{pronoun[1] or ''}{named[1]}{sentence[pronoun.end() :]}" if named[1] else sentence
    named[1] = subject(sentence)
    return sentence


def answer(text: str, question: str, alone: bool) -> str | None:
    short, asked = text.rstrip(".。!！ "), question.rstrip("?？。. ")
    is_polar = short in ("是", "是的", "对", "不是", "否", "不")
    if not is_polar and (not alone or len(text) > 8 or re.search(".[是有在了于為为].", text)):
        return None
    if asked.endswith(("吗", "嗎")):
        if is_polar:
            return f"{'并非' * (short[0] in '不否')}{asked[:-1]}。"
        # Chinese says yes or no by repeating the question's verb.
        if (echo := re.fullmatch(r"[不没沒]?(\w{1,2}?)的?", short)) and echo[1] in asked:
            return asked[:-1].replace(echo[1], short.removesuffix("的"), 1) + "。"
    if not is_polar and (found := re.search(_QUESTION_WORD, asked)):
        return asked[: found.start()] + short + asked[found.end() :].removeprefix(short[-1:]) + "。"
    return f"{asked}？{short}。"
