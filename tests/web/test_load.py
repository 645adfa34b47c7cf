import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from benchmarks.web import add, crowd, killed_while_writing
from tests.web.conftest import Server, as_files, stock, until, upload


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    running = Server(tmp_path_factory.mktemp("load")).start()
    yield running
    running.stop()


def test_a_kill_loses_no_acknowledged_measurement(server):
    acknowledged, lost = killed_while_writing(server, kills=2, seed=0)
    assert acknowledged >= 2
    assert lost == 0
    assert not server.log.read_text()


def test_neither_a_search_nor_a_long_write_makes_a_request_fail(server, tables, model_file):
    client = server.client
    cohort = upload(client, as_files(tables)).json()["id"]
    stock(client, cohort, model_file)
    statuses, state = crowd(server, cohort, tables["rna"].index, rounds=1)
    assert (statuses, state) == ({200: 120}, "running")

    with ThreadPoolExecutor(50) as writers:  # more than the server has threads
        with closing(sqlite3.connect(server.workspace / "twins.sqlite")) as importing:
            importing.execute("BEGIN IMMEDIATE")
            writes = [writers.submit(add, client, f"New {k}", {"age": k}) for k in range(50)]
            until(lambda: all(write.running() for write in writes))
            for _ in range(10):
                assert client.get("/patients/twin?patient=P020", timeout=30).status_code == 200
            assert not any(write.done() for write in writes)
        assert {write.result() for write in writes} == {200}
    assert client.get("/patients/twin?patient=Nobody").status_code == 404
    assert not server.log.read_text()
