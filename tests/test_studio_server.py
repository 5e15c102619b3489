import asyncio
import json
import threading
from contextlib import closing
from http.client import HTTPConnection
from unittest.mock import Mock
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest

from harness.model import reference
from harness.model.lattice import as_rows
from harness.sandpile.studio import editions
from harness.sandpile.studio.growth import next_frame
from studio_session import studio
from support import assert_refused, harness

LONG_RUN = "/api/run?size=65&grains=100000&cap=100000000"


@pytest.fixture(scope="module")
def server():
    with studio() as (address, pid):
        yield urlsplit(address).port, psutil.Process(pid)


def ask(server, method, path, body=None, **headers):
    with closing(HTTPConnection("127.0.0.1", server[0], timeout=60)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()


def test_it_listens_on_the_loopback_address_only(server):
    assert {each.laddr.ip for each in server[1].net_connections() if each.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "127.0.0.1.example.com"},
        {"Origin": "http://example.com"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(server, headers):
    assert ask(server, "GET", "/", **headers)[0] == ask(server, "POST", "/api/run?size=9", **headers)[0] == 403
    assert ask(server, "GET", "/", Origin=f"http://127.0.0.1:{server[0]}")[0] == 200


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/api/run?size=67", None, 400),
        ("/api/check?size=9&crop=5", None, 400),
        ("/api/draw?size=9&grains=77", None, 409),
        ("/api/grow?rows=601&columns=1&grains=1", bytes(601), 400),
        ("/api/grow?rows=1&columns=1&grains=100001", bytes(1), 400),
        ("/api/grow?rows=1&columns=1&grains=1", bytes(2), 400),
        ("/api/grow?rows=1&columns=1&grains=1", b"", 400),
        ("/api/grow?rows=1&columns=1&grains=1", b"\xff", 400),
    ],
    ids=range(8),
)
def test_work_is_bounded(server, path, body, status):
    answer = ask(server, "POST", path, body)
    assert answer[0] == status
    assert json.loads(answer[1])["error"]


def test_an_incomplete_run_cannot_be_drawn(server):
    assert b'"state": "incomplete"' in ask(server, "POST", "/api/run?size=9&cap=5")[1]
    assert ask(server, "POST", "/api/draw?size=9&cap=5")[0] == 409


def test_it_answers_during_a_run_and_gives_an_abandoned_runs_turn_to_the_next(server):
    # Each whole run would take minutes, and only two have a turn at once.
    for _ in range(3):
        with closing(HTTPConnection("127.0.0.1", server[0], timeout=60)) as connection:
            connection.request("POST", LONG_RUN)
            with connection.getresponse() as stream:
                live = next(message for message in map(json.loads, stream) if "conservation" in message)
                assert " = " in live["conservation"]
                assert ask(server, "POST", "/api/grow?rows=1&columns=2&grains=4", bytes(2)) == (200, b"\x01\x00")


def test_closing_the_stream_stops_the_run(monkeypatch):
    def conduct(physics, watch):
        try:
            while not given_up.wait(0.01):
                watch(Mock(run="queue", topplings=0, goal=1))
        finally:
            stopped.append(not given_up.is_set())

    async def abandon():
        stream = editions.Editions().stream("physics")
        await anext(stream)
        await stream.aclose()

    stopped, given_up = [], threading.Event()
    monkeypatch.setattr(editions, "conduct", conduct)
    # Only so that a failure ends.
    timer = threading.Timer(60, given_up.set)
    timer.start()
    asyncio.run(abandon())
    timer.cancel()
    assert stopped == [True]


def test_a_port_in_use_is_a_clear_error(server, tmp_path):
    assert_refused(harness("studio", "--port", server[0], cwd=tmp_path), "in use", "--port 0")


@pytest.mark.parametrize("shape", [(41, 41), (9, 60), (1, 1)])
def test_each_frame_equals_the_reference_whether_or_not_the_pile_outgrows_its_window(shape):
    heights = np.zeros(shape, np.int64)
    for grains in (0, 30, 5, 900, 40, 3_000):
        start = heights.copy()
        start[shape[0] // 2, shape[1] // 2] += grains
        heights, lost = next_frame(heights.astype(np.uint8).tobytes(), *shape, grains)
        expected = reference.stabilize(start)
        assert (as_rows(heights), lost) == (expected.heights, expected.sink_loss)
