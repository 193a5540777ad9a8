"""What the tests of the pages share: keys, a client that fills in forms, and a model that drafts."""

import json
import re

from tests.support.disputes import FickleModel
from tests.support.serving import Api

ROLES = ("app", "advisor", "auditor", "admin")
KEYS = ",".join(f"the-{role}:{role}:{role}-secret" for role in ROLES)
MARKUP = """</textarea></title><img src=x onerror="alert(1)"><script>alert(2)</script>{{ 7 * 7 }}"""
DRAFTS = [
    "您好，请补传一张车损部位的照片，方便我们继续处理。",
    "为了尽快完成审核，麻烦您再拍一张受损位置的近照。\n拍好后直接上传即可。",
    "目前还缺车损照片，收到后我们会接着办理您的案件。",
]


class Visitor(Api):
    """Keeps cookies and sends each form's token, as a browser does."""

    def token(self):
        page = self.get("/ui/sign-in", follow_redirects=True)
        return re.search('name="csrf" content="(.+?)"', page.text)[1]

    def submit(self, address, **fields):
        return self.post(address, data={"csrf": self.token(), **fields})

    def sign_in(self, role):
        assert self.submit("/ui/sign-in", secret=f"{role}-secret").status_code == 303
        return self


class DraftingModel(FickleModel):
    def __call__(self, messages, extracting):
        if "missing_materials" in messages[0]["content"]:
            return json.dumps({"scenario": "missing_materials"})
        if "## 事实" in messages[0]["content"]:
            return json.dumps({"drafts": DRAFTS})
        if extracting and "onerror" in messages[-1]["content"]:
            return MARKUP
        return super().__call__(messages, extracting)


def as_admin(api):
    api.headers["Authorization"] = "Bearer admin-secret"
    return api


def accesses(api, session_id):
    return [
        (each["actor"], each["what"]) for each in api.get(f"/sessions/{session_id}/access").json()["items"]
    ]
