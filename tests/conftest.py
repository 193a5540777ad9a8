import os
import uuid

import pytest
from hypothesis import settings

from app.memory import collect_less_often
from tests.support.postgres import folder_in_memory, migrated_database, postgres_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Otherwise the garbage collector would keep walking every module and every collected test."""
    collect_less_often()


@pytest.fixture(scope="session", autouse=True)
def no_outside_settings():
    """A developer's own DATABASE_URL must never reach a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AGENT_") or name == "DATABASE_URL"]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def server_url():
    with postgres_server(folder_in_memory()) as url:
        yield url


@pytest.fixture(scope="session")
def database_url(server_url):
    """Shared by all tests, which keep apart by their session ids."""
    with migrated_database(server_url) as url:
        yield url


@pytest.fixture(scope="module")
def url(server_url):
    """A database for the tests of one file."""
    with migrated_database(server_url) as url:
        yield url


@pytest.fixture
def own_database_url(server_url):
    """For a test that counts, damages or restores a whole database."""
    with migrated_database(server_url) as url:
        yield url


@pytest.fixture
def session_id():
    return f"s-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def session(api, session_id):
    """On the `api` that the test's file defines."""
    return api.session(session_id)
