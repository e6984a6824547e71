import psycopg
import pytest

from halfbeat.call_log.grouping import QuestionMatcher
from halfbeat.call_log.log import CallLog
from halfbeat.lab.bench.call_log.postgres import postgres_programs, running_postgres
from halfbeat.models.catalog import Catalog
from halfbeat.settings import Settings


@pytest.fixture(scope="session")
def matcher():
    return QuestionMatcher(Catalog(Settings()))


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        pytest.skip("needs PostgreSQL's pg_ctl")
    with running_postgres() as server:
        yield server


@pytest.fixture
def open_log(tmp_path, matcher):
    """Logs that share a database. Until one is started, it saves only when it is read."""
    logs = []

    def opened(**settings):
        given = {"url": f"sqlite:///{tmp_path}/calls.db", "spool": tmp_path / "spool"} | settings
        logs.append(CallLog(Settings().updated({"call_log": given}), matcher))
        return logs[-1]

    yield opened
    for each in logs:
        each.close()


@pytest.fixture
def postgres_url(postgres):
    """Of an empty database."""
    with psycopg.connect(postgres.url) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return postgres.url


@pytest.fixture(params=["sqlite", "postgresql"])
def log(request, open_log):
    return open_log() if request.param == "sqlite" else open_log(url=request.getfixturevalue("postgres_url"))


@pytest.fixture
def on_disk(tmp_path):
    """Every byte that the log has in its folder now."""
    return lambda: b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
