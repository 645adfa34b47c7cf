import socket
import threading

import pytest
import requests
import schemathesis
import uvicorn
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.web.conftest import AUTHORISED, finished, stock

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


@pytest.fixture
def served(app):
    """Over real HTTP, but without the lifespan, so that no invented job is run."""
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener, requests.Session() as session:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        session.trust_env = False
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", session
        server.should_exit = True
        thread.join()


def test_schemathesis_finds_no_server_error_or_undocumented_answer(
    served, app, client, cohort_id, model_file
):
    address, session = served
    stock(client, cohort_id, model_file)
    done = finished(app, cohort_id, {"model.mtw": model_file.read_bytes()})
    job = client.post("/api/jobs", json={"analysis": "search", "cohort": cohort_id}).json()["id"]
    real = {"cohorts": cohort_id, "jobs": job}
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    operations = [found.ok() for found in schema.get_all_operations()]
    in_query = {"patient": "P020", "name": "os"}
    in_body = {"cohort": cohort_id, "job": done, "entry": 21}
    statuses, succeeded = set(), set()

    for operation in sorted(operations, key=lambda o: (o.method == "delete", "jobs" not in o.path)):
        takes_input = operation.body or operation.query
        modes = GenerationMode if takes_input else [GenerationMode.POSITIVE]

        @settings(
            max_examples=25 if operation.body else 8 if takes_input else 3,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of([operation.as_strategy(generation_mode=m) for m in modes]), st.booleans())
        def call(case, invented):
            if not invented:  # random ids alone would meet only 404s
                if "id" in (case.path_parameters or {}) and case.path.split("/")[2] in real:
                    case.path_parameters["id"] = real[case.path.split("/")[2]]
                for sent, known in ((case.query, in_query), (case.body, in_body)):
                    if isinstance(sent, dict):
                        sent.update({key: known[key] for key in known.keys() & sent.keys()})
            answer = case.call(base_url=address, session=session, headers=AUTHORISED)
            statuses.add(answer.status_code)
            if answer.status_code < 300:
                succeeded.add(case.operation.label)
            case.validate_response(answer, checks=CHECKS)

        call()
    assert {200, 202, 404, 409, 422} <= statuses
    assert {"GET /api/patients/twin", "POST /api/models", "DELETE /api/patients"} <= succeeded


def test_the_reference_lists_every_operation(client):
    page, paths = client.get("/docs").text, client.get("/openapi.json").json()["paths"]
    assert all(f"{method.upper()}</b> {path}<" in page for path in paths for method in paths[path])
