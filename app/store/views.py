"""Installs the reporting views."""

from sqlalchemy import Connection


def install_views(connection: Connection, service_login: str | None) -> None:
    """`service_login` is None when the service logs in as the owner."""
