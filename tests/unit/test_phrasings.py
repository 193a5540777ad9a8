"""Whole reports with no model, from a caller who answers the stage and pays no heed to the exact question."""

import re
from pathlib import Path

import pytest
import yaml
from opencc import OpenCC

from app.intake.text import plain
from tests.support.calls import Call, local
from tests.support.reports import PHOTO

PHRASINGS = yaml.safe_load(Path(__file__).with_name("phrasings.yaml").read_text(encoding="utf-8"))
STORIES = [(vehicles, n) for vehicles, said in PHRASINGS.items() for n in range(len(said["stories"]))]
FORMS = {
    "typed": str,
    "traditional": OpenCC("s2t").convert,
    "recognised": lambda text: " ".join(re.sub("[，。：]", "", text)),
}
CALLER = {"hphm1": "沪A12345", "xm1": "张伟", "sfzmwh1": "1234", "sjwh1": "5678"}
OTHER = {"hphm2": "苏B67890", "xm2": "李娜", "sfzmwh2": "4321", "sjwh2": "8765"}
DAMAGE = {1: {"csbw1": "后保险杠"}, 2: {"csbw1": "前保险杠", "csbw2": "后备箱"}}


def reported(story, by_stage, form, opening):
    call = Call(model=False).goes_through(form(opening))
    for _ in range(25):
        if call.stage.startswith("000"):
            break
        kind = call.asked and call.asked[0]
        answer = "对" if kind in ("read_back", "report") else by_stage.get(call.stage, story)
        call.says(PHOTO if kind == "photo" else form(answer))
    return call


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("vehicles", "n"), STORIES)
def test_a_plain_report_finishes_with_the_right_values(vehicles, n, form):
    by_stage = {stage: ways[n % len(ways)] for stage, ways in PHRASINGS[vehicles].items()}
    story, place, event = by_stage["stories"]
    call = reported(story, by_stage, FORMS[form], opening=story if n % 2 else "你好")

    assert call.stage == "0000", (story, call.asked)
    accident = {"ywrysw": False, "ywfjdc": False, "sfsgxc": True, "jdcsl": vehicles}
    for key, value in (accident | CALLER | (OTHER if vehicles == 2 else {})).items():
        assert plain(str(call.state.confirmed(key))).text == plain(str(value)).text, key
    for key, words in ({"sgdd": place, "sgyy": event} | DAMAGE[vehicles]).items():
        assert words in plain(call.state.confirmed(key)).text.replace(" ", ""), key
    time = call.state.fields["sgfssj"]
    assert local("14:10") <= time.earliest <= local("14:20") <= time.latest
