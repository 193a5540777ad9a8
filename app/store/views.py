"""Installs the reporting views of projections/sql."""

import hashlib
from importlib.resources import files

from psycopg.sql import Identifier, Literal
from sqlalchemy import Connection, text

_PARTS = ("conversations", "steps")
VIEWS = (
    "sessions",
    "turns",
    "field_fills",
    "current_fields",
    "claims",
    "stage_visits",
    "model_attempts",
    "flow_versions",
    "field_fill_rates",
    "field_corrections",
    "stage_funnel",
    "handoffs",
    "prompt_versions",
    "report_costs",
    "drafts",
    "cases",
)
"""The schema `reporting`, each view after those that it reads."""

_INSTALLED = """
SELECT obj_description(to_regnamespace('reporting_parts'), 'pg_namespace')
WHERE (SELECT every(to_regclass('reporting.' || name) IS NOT NULL)
       FROM unnest(CAST(:views AS text[])) AS name)
"""


def install_views(connection: Connection, service_login: str | None, zone: str = "Asia/Shanghai") -> None:
    """`service_login` is None when the service logs in as the owner. Days are reckoned in `zone`."""
    statements = [statement for name in (*_PARTS, *VIEWS) for statement in _statements(name, zone)]
    fingerprint = "Internal to reporting. " + hashlib.sha256("".join(statements).encode()).hexdigest()
    # Replacing a view waits for every query that reads it, so it is done only when there is a change.
    if connection.scalar(text(_INSTALLED), {"views": list(VIEWS)}) != fingerprint:
        execute(
            connection,
            # An upgrade may hold locks that stop appends, and must not wait for an analyst with them.
            "SET LOCAL lock_timeout = '3s'",
            # A view would accept a zone that the server does not know, and fail when it is read.
            f"SELECT now() AT TIME ZONE {Literal(zone).as_string()}",
            "CREATE SCHEMA IF NOT EXISTS reporting",
            "CREATE SCHEMA IF NOT EXISTS reporting_parts",
            *statements,
            f"COMMENT ON SCHEMA reporting_parts IS '{fingerprint}'",
        )
    if service_login:
        grant_views(connection, service_login)


def grant_views(connection: Connection, login: str) -> None:
    """By name, since analysts may keep views of their own in the schema."""
    role = Identifier(login).as_string()
    execute(
        connection,
        f"GRANT USAGE ON SCHEMA reporting TO {role}",
        f"GRANT SELECT ON {', '.join(f'reporting.{name}' for name in VIEWS)} TO {role}",
    )


def execute(connection: Connection, *statements: str) -> None:
    """Exactly as written, and one at a time: Citus takes no more."""
    for statement in statements:
        connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


def _statements(name: str, zone: str) -> list[str]:
    source = (files("projections") / "sql" / f"{name}.sql").read_text(encoding="utf-8")
    return source.replace("{zone}", zone.replace("'", "''")).split(";\n\n")
