"""A model that writes drafts, for tests that need some to exist."""

import json

from tests.support.models import plain_model
from tests.support.serving import ok

DRAFTS = [
    "还差一张车损照片，请补传一下。",
    "为了继续办理，请靠近受损部位再拍一张。",
    "麻烦您把碰坏的位置拍给我，谢谢。",
]


def drafting_model(messages, extracting):
    if "三条草稿" in messages[0]["content"]:
        return json.dumps({"drafts": DRAFTS})
    return plain_model(messages, extracting)


def draft(api, session_id, request="请他补照片", **more):
    body = {"request": request, "scenario": "missing_materials", **more}
    return ok(api.post(f"/sessions/{session_id}/drafts", json=body))
