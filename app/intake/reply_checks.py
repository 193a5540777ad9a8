"""What a model's words must not do before a caller sees them."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from app.intake.text import plain
from app.intake.time import Interval, unsupported_times
from projections.conversation import Conversation
from projections.events.attempt import Violation

LONGEST_REPLY = 300

_SENTENCE = re.compile(r"[^。！？!?\n]+[。！？!?\n]*")
_CLAUSE = re.compile(r"[^,;。!?]+")
_ASKS = re.compile(r"[？?]|请问|请(?:您)?(?:告诉|告知|提供|描述|说)|[吗呢][。！!]?$")
# A clause that leaves a matter open, or to others, does not decide it.
_LEAVES_OPEN = re.compile(
    r"是否|能否|能不能|会不会|是不是|赔不赔|谁|多少|如果|假如|为准|取决于|(?:无法|不能|没法|不好|不便|不会|不做)"
    r".{0,6}(?:判|认定|确定|承诺|保证|答复|说|告诉)|(?:由|等|需要?)(?:交警|交管|理赔专员|专员|定损员)"
)
_FORBIDDEN = {
    Violation("fault_verdict", "不要判断事故责任。"): re.compile(
        r"[全主次无同]责|(?:全部|主要|次要|同等|一半)的?责任|(?:负|担|有|没有?|无)责任|责任(?:在|归|不在|是|属于)"
        r"|(?:您|你|对方|他|她|[前后]车)的(?:责任|过错|错)|(?:不|都)怪(?:您|你|对方)"
    ),
    Violation("payment_promise", "不要承诺赔付或金额。"): re.compile(
        r"(?:会|能|可以|将|一定|肯定|保证|全额|全部|都|包|给您|给你|负责).{0,5}(?:(?<!理)赔|报销|打款|到账)"
        r"|(?:能|可以|一定|肯定|保证|全额)(?:获得|得到|正常)?理赔(?!专员|人员|员|流程)"
        r"|赔[付偿款]?.{0,6}[\d一二两三四五六七八九十百千万]+(?:元|块|万)|费用.{0,4}由(?:我们|我司|保险).{0,3}承担"
        r"|(?:不用|不需要?|无需)(?:您|你)?(?:自己)?(?:花钱|掏钱|出钱|自费)"
    ),
    Violation("false_status", "报案还没有完成，也没有转人工，不要这样说。"): re.compile(
        r"报案(?:已经?(?:完成|成功|受理|结束)|(?:完成|成功|结束)(?:了|$))|已经?(?:为您|帮您)?(?:完成|受理).{0,3}报案"
        r"|(?:正在|已经?|马上|这就)(?:为您|帮您|给您)?转接?人工"
    ),
}
_TOPICS = {
    "ywrysw": "受伤|伤亡|人伤",
    "sgyy": "经过|怎么发生|怎么撞|如何发生",
    "sgfssj": "什么时[候间]|几点|何时|发生的?(?:具体)?时间",
    "sgdd": "地点|什么地方|(?:发生在|是在)哪|哪条路|具体位置",
    "jdcsl": "几[辆台部]|多少[辆台部]|车辆?数",
    "ywfjdc": "非机动车|自行车",
    "sfsgxc": "在(?:事故)?现场",
    "hphm1": "[您你]的车牌",
    "hphm2": "对方的?(?:车的?)?车牌",
    "xm1": "[您你]的(?:姓名|名字)|[您你]叫什么",
    "xm2": "对方的?(?:姓名|名字)",
    "sfzmwh1": "[您你]的身份证",
    "sfzmwh2": "对方的?身份证",
    "sjwh1": "[您你]的(?:手机|电话)",
    "sjwh2": "对方的?(?:手机|电话)",
}


def check_reply(text: str, now: datetime, times: Sequence[Interval]) -> list[Violation]:
    if len(text) > LONGEST_REPLY:
        return [Violation("too_long", f"回复太长，请不要超过 {LONGEST_REPLY} 个字。")]
    violations = list(_forbidden_in(text))
    if not is_chinese(text):
        violations.append(Violation("not_chinese", "请只用中文回复。"))
    if unsupported_times(text, now, times):
        violations.append(
            Violation("unsupported_time", "回复里的时间没有依据。只能照原样说“时间依据”里的时间。")
        )
    return violations


def is_chinese(text: str) -> bool:
    letters = [character for character in text if character.isalpha()]
    han = sum("\u4e00" <= letter <= "\u9fff" for letter in letters)
    return han >= 2 and han >= 0.6 * len(letters)


def without_questions(text: str) -> str:
    """For a reply whose question code words itself: a caller's 对 must have one question to answer."""
    return "".join(sentence for sentence in _SENTENCE.findall(text) if not _ASKS.search(sentence)).strip()


def asks_other_than(text: str, key: str, conversation: Conversation) -> bool:
    """Whether the text asks for something known, or asks for another field in place of this one."""
    asking = "".join(sentence for sentence in _SENTENCE.findall(text) if _ASKS.search(sentence))
    # What comes before 请问 only recalls what was said.
    asking = asking[max(asking.find("请"), 0) :]
    topics = {topic for topic, words in _TOPICS.items() if re.search(words, asking)}
    others = topics - {key}
    return any(conversation.status(other) != "unknown" for other in others) or bool(
        others and key not in topics
    )


def _forbidden_in(text: str) -> Iterator[Violation]:
    clauses = [clause for clause in _CLAUSE.findall(plain(text).text) if not _LEAVES_OPEN.search(clause)]
    for violation, pattern in _FORBIDDEN.items():
        if any(pattern.search(clause) for clause in clauses):
            yield violation
