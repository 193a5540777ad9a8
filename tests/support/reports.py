"""Two whole reports, as steps of what the caller sends and the stage that follows."""

PHOTO = "【拍摄完成】"

ONE_VEHICLE = [
    ("你好，我要报案", "1001"),
    ("没有", "1002"),
    ("倒车的时候撞到了柱子", "1002"),
    ("十分钟前", "1002"),
    ("在万达广场地下停车场", "1002"),
    ("就我一辆", "1002"),
    ("没有", "1002"),
    ("在", "2001"),
    (PHOTO, "2002"),
    (PHOTO, "2003"),
    (PHOTO, "2004"),
    ("沪a·12345", "2005"),
    ("后保险杠", "3001"),
    ("我叫张伟", "3001"),
    ("002X", "3001"),
    ("幺洞两拐", "3001"),
    ("对", "0000"),
]

TWO_VEHICLES = [
    ("十分钟前，人都没事", "1001"),
    ("我追尾了前车", "1002"),
    ("在人民路和中山路的路口", "1002"),
    ("一共两辆车，没有非机动车，我还在现场", "2011"),
    (PHOTO, "2012"),
    (PHOTO, "2013"),
    (PHOTO, "2014"),
    ("我的车牌是沪A12345，对方是苏B67890", "2015"),
    ("前保险杠", "2015"),
    ("后备箱", "3002"),
    ("我叫张伟，身份证号11010519491231002X，手机13812345678", "3002"),
    ("对方叫李娜", "3002"),
    ("不知道", "3002"),
    ("尾号4321", "3002"),
    ("没错", "0000"),
]


def play(session, steps, agrees=False):
    """With `agrees`, the caller says yes to every read-back on the way."""
    answers = []
    for text, stage in steps:
        answers.append(session.say(text))
        while agrees and (answers[-1]["pendingQuestion"] or {}).get("kind") == "read_back":
            answers.append(session.say("对"))
        assert answers[-1]["nextStageCode"] == stage, (text, answers[-1])
    return answers
