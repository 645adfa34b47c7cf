import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(client, cohort_id):
    job = client.post("/api/jobs", json={"analysis": "search", "cohort": cohort_id}).json()["id"]
    real = {"cohorts": cohort_id, "jobs": job}
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    operations = [found.ok() for found in schema.get_all_operations()]
    statuses = set()

    for operation in sorted(operations, key=lambda o: (o.method == "delete", "jobs" not in o.path)):
        modes = GenerationMode if operation.body else [GenerationMode.POSITIVE]

        @settings(
            max_examples=25 if operation.body else 3,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of([operation.as_strategy(generation_mode=m) for m in modes]), st.booleans())
        def call(case, invented):
            if not invented:  # random ids alone would meet only 404s
                if "id" in (case.path_parameters or {}) and case.path.split("/")[2] in real:
                    case.path_parameters["id"] = real[case.path.split("/")[2]]
                if isinstance(case.body, dict) and "cohort" in case.body:
                    case.body["cohort"] = cohort_id
            sent = case.as_transport_kwargs(base_url=str(client.base_url))
            sent["headers"] = {k: v for k, v in sent["headers"].items() if k != "Authorization"}
            del sent["cookies"]
            if isinstance(sent.get("data"), bytes | str):
                sent["content"] = sent.pop("data")
            answer = client.request(**sent)
            statuses.add(answer.status_code)
            case.validate_response(answer, checks=CHECKS)

        call()
    assert {200, 202, 404, 409, 422} <= statuses


def test_the_reference_lists_every_operation(client):
    page, paths = client.get("/docs").text, client.get("/openapi.json").json()["paths"]
    assert all(f"{method.upper()}</b> {path}<" in page for path in paths for method in paths[path])
