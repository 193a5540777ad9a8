"""The sign-ins that have been ended before their time."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.execute("CREATE TABLE sign_outs (sign_in text PRIMARY KEY, ends_at timestamptz NOT NULL)")
