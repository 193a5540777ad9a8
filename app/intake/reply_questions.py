"""What a model's reply asks. The caller's answer is read against the plan's question, so they must match."""

import re

_SENTENCE = re.compile(r"[^。！？!?\n]+[。！？!?\n]*")
_ASKS = re.compile(
    r"[？?]|请问|(?:请|麻烦|烦请)[您你]?(?:再|先|简单|简要|大概){0,2}(?:告诉|告知|提供|描述|说|讲|报|确认|核对|回答)"
    r"|(?:吗|呢|对吧|是吧)[。！!]?\s*$"
)
_YES_OR_NO = re.compile(r"是不是|是否|有没有|对[吗吧]|是[吗吧]|(?<![还或])是[^，,？?什哪多几怎]*吗")
_OTHER_PARTY = re.compile("对方|另一|[前后]车|他")
_BOTH_PARTIES = re.compile("双方|两[辆台]?车|[您你](?:的车)?[和与跟]对方")
_TAIL = "[^？?。]{0,6}(?:[后末][四4]位|尾号)"
_TOPICS = {
    "ywrysw": "受伤|伤亡|人伤",
    "sgyy": "经过|(?:怎么|怎样|如何)(?:发生|撞|碰|回事)|发生了什么",
    "sgfssj": "什么时[候间]|几点|何时|多久|(?:发生|事故|具体)的?时间",
    "sgdd": "地点|发生[在的]?(?:什么地方|哪|具体位置|位置)|在(?:什么地方|哪[里儿]|什么位置)|哪条路|哪个路",
    "jdcsl": "几[辆台部]|多少[辆台部]|车辆?的?数",
    "ywfjdc": "非机动车|自行车",
    "sfsgxc": "在(?:事故)?现场",
}
_PARTY_TOPICS = {
    "hphm": "车牌|牌照",
    "xm": "姓名|名字|全名|叫什么",
    "sfzmwh": "身份证" + _TAIL,
    "sjwh": "(?:手机|电话)" + _TAIL,
    "csbw": "部位|哪[里儿些](?:受损|损坏|被撞|撞坏|有损)",
    "whole_number": f"(?:身份证|手机|电话)(?!{_TAIL})",
}


def asks_anything(text: str) -> bool:
    return any(map(_ASKS.search, _SENTENCE.findall(text)))


def without_questions(text: str) -> str:
    """For a reply whose question code words itself: a caller's 对 must have one question to answer."""
    kept = "".join(sentence for sentence in _SENTENCE.findall(text) if not _ASKS.search(sentence)).strip()
    return kept + "。" if kept[-1:].isalnum() else kept


def asks_only_for(text: str, key: str) -> bool:
    """Whether the text asks an open question for this field, of the right party, and for no other."""
    asking = "".join(sentence for sentence in _SENTENCE.findall(text) if _ASKS.search(sentence))
    # What comes before 请问 only recalls what was said.
    asking = asking[max(asking.find("请"), 0) :]
    if _YES_OR_NO.search(asking) or _BOTH_PARTIES.search(asking):
        return False
    party = 2 if _OTHER_PARTY.search(asking) else 1
    topics = _TOPICS | {f"{kind}{party}": words for kind, words in _PARTY_TOPICS.items()}
    return {topic for topic, words in topics.items() if re.search(words, asking)} == {key}
