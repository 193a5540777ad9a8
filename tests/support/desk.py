"""Two advisors and a claims app, each with a key of their own."""

from tests.support.serving import ok

KEYS = "ann:advisor:ann-secret,bo:advisor:bo-secret,the-app:app:app-secret,the-admin:admin:admin-secret"


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


class Advisor:
    def __init__(self, api, name, session_id):
        self.api, self.headers, self.id = api, bearer(f"{name}-secret"), session_id

    def post(self, step, key=None, /, **body):
        """The response, whatever its status. `key` is the Idempotency-Key."""
        headers = self.headers | ({"Idempotency-Key": key} if key else {})
        return self.api.post(f"/sessions/{self.id}/{step}", json=body or None, headers=headers)

    def do(self, step, key=None, /, **body):
        return ok(self.post(step, key, **body))

    def claim(self, **query):
        return ok(self.api.get(f"/sessions/{self.id}/claim", params=query, headers=self.headers))

    def rows(self, **query):
        """The session's own rows of the queue."""
        page = ok(self.api.get("/queue", params={"limit": 1000, **query}, headers=self.headers))
        return [row for row in page["items"] if row["sessionId"] == self.id]

    def row(self, *names, **query):
        [row] = self.rows(**query)
        return tuple(row[name] for name in names)
