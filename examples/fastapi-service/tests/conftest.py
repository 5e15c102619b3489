"""PostgreSQL is found through PGHOST, PGPORT and PGUSER. Each worker has a database of its own there."""

import os

import psycopg
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import text

DATABASE = f"test_stock_{os.environ.get('PYTEST_XDIST_WORKER', 'main')}"
os.environ["DATABASE_URL"] = f"postgresql+psycopg:///{DATABASE}"

from stock.api import app, engine  # noqa: E402
from stock.models import Base  # noqa: E402


def on_server(statement):
    with psycopg.connect(dbname="postgres", autocommit=True) as connection:
        connection.execute(statement)


@pytest.fixture(scope="session")
def database():
    on_server(f"drop database if exists {DATABASE} with (force)")
    on_server(f"create database {DATABASE}")
    try:
        Base.metadata.create_all(engine)
        yield
    finally:
        engine.dispose()
        on_server(f"drop database {DATABASE} with (force)")


@pytest.fixture(scope="session")
def running_client(database):
    with TestClient(app) as client:
        yield client


@pytest.fixture
def client(running_client):
    yield running_client
    with engine.begin() as connection:
        for table in reversed(Base.metadata.sorted_tables):
            connection.execute(text(f"delete from {table.name}"))
