"""A real PostgreSQL for tests."""

import os
import tempfile
import uuid
import warnings
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import psycopg

from app.store.cluster import private_cluster


@contextmanager
def postgres_server():
    """A superuser's URL: TEST_DATABASE_URL, a container if TEST_CONTAINERS=1, or else a private cluster."""
    if url := os.environ.get("TEST_DATABASE_URL"):
        yield "postgresql://" + url.partition("://")[2]
    elif os.environ.get("TEST_CONTAINERS") == "1" and _docker_runs():
        from testcontainers.postgres import PostgresContainer

        with PostgresContainer("postgres:17", driver=None) as container:
            yield container.get_connection_url()
    else:
        with (
            tempfile.TemporaryDirectory(prefix="claimlog-test-") as folder,
            private_cluster(Path(folder)) as cluster,
        ):
            yield cluster.owner_url


@contextmanager
def fresh_database(server_url):
    """The URL of a new, empty database, which is dropped afterwards with whatever is connected to it."""
    name = f"test_{uuid.uuid4().hex}"
    _execute(server_url, f"CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8'")
    try:
        parts = urlsplit(server_url)
        query = urlencode([p for p in parse_qsl(parts.query) if p[0] != "dbname"], safe="/", quote_via=quote)
        yield f"postgresql://{parts.netloc}/{name}?{query}".removesuffix("?")
    finally:
        _execute(server_url, f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def _execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


def _docker_runs():
    import docker

    try:
        return docker.from_env().ping()
    except (docker.errors.DockerException, OSError):
        warnings.warn("TEST_CONTAINERS=1, but Docker does not run: using a private cluster", stacklevel=1)
        return False
