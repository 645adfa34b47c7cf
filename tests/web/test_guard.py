import stat

import pytest
from fastapi.testclient import TestClient

import moltwin as mt
from moltwin.web import limits
from moltwin.web.app import create_app
from tests.web.conftest import AUTHORISED, TOKEN

OWN = "http://127.0.0.1:8765"


@pytest.fixture
def stranger(app):
    return TestClient(app, base_url=OWN, follow_redirects=False)


def test_nothing_is_served_without_the_token(app, stranger):
    paths = app.openapi()["paths"]
    calls = [(method, path) for path in paths for method in paths[path]]
    calls += [("get", p) for p in ("/", "/openapi.json", "/docs", "/static/app.js", "/absent")]
    assert len(calls) > 20
    assert {stranger.request(*call).status_code for call in [*calls, ("post", "/demo")]} == {401}


@pytest.mark.parametrize(
    ("how", "status"),
    [
        ({"headers": AUTHORISED}, 200),
        ({"headers": {"Authorization": f"token {TOKEN}"}}, 200),
        ({"params": {"token": TOKEN}}, 200),
        ({"headers": {"Authorization": f"Basic {TOKEN}"}}, 401),
        ({"headers": {"Authorization": f"Bearer {TOKEN[:-1]}"}}, 401),
        ({"headers": {"Authorization": "Bearer "}}, 401),
        ({"params": {"token": "né"}}, 401),
        ({"headers": {"Cookie": "moltwin-8765="}}, 401),
    ],
)
def test_ways_of_giving_the_token(stranger, how, status):
    assert stranger.get("/api/status", **how).status_code == status


def test_the_link_is_exchanged_for_a_cookie_of_this_port(stranger):
    answer = stranger.get(f"/jobs?token={TOKEN}&a=b")
    assert (answer.status_code, answer.headers["location"]) == (303, "/jobs?a=b")
    cookie = answer.headers["set-cookie"]
    assert cookie.startswith("moltwin-8765=")
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert TOKEN not in cookie
    assert stranger.get("/jobs").status_code == 200
    assert stranger.get("/jobs", headers={"Host": "127.0.0.1:9000"}).status_code == 401


def test_the_exchange_leads_to_no_other_site(stranger):
    answer = stranger.get(f"{OWN}//elsewhere.test/?token={TOKEN}")
    assert answer.headers["location"] == "/elsewhere.test/"


@pytest.mark.parametrize(
    "host", ["elsewhere.test", "localhost.elsewhere.test", "127.0.0.1:8765@elsewhere.test", ""]
)
def test_a_foreign_host_is_refused_even_with_the_token(client, host):
    assert client.get("/api/status", headers={"Host": host}).status_code == 403
    assert client.get("/api/status", headers={"Host": "localhost:9000"}).status_code == 200


@pytest.mark.parametrize(
    "origin", ["http://elsewhere.test", "http://127.0.0.1:9000", "http://127.0.0.1", "null"]
)
def test_a_foreign_origin_is_refused_even_with_the_token(client, origin):
    for method, path in (("get", "/api/cohorts"), ("post", "/demo")):
        assert client.request(method, path, headers={"Origin": origin}).status_code == 403
    assert client.get("/api/cohorts", headers={"Origin": OWN}).json() == []


def test_pages_may_load_nothing_from_elsewhere(client, stranger):
    for answer in (client.get("/"), client.get("/absent"), stranger.get("/")):
        policy = answer.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
        assert "frame-ancestors 'none'" in policy
        assert answer.headers["cache-control"] == "no-store"


def test_a_large_body_is_refused_whether_or_not_its_length_is_declared(client):
    text = "a" * limits.MAX_BODY_BYTES
    assert client.post("/api/pathology", json={"text": text}).status_code == 413
    assert client.post("/pathology", data={"text": text}).status_code == 413
    pieces = (piece.encode() for piece in ('{"text": "', text, '"}'))
    answer = client.post("/api/pathology", content=pieces)
    assert "limit of 1 MB" in answer.json()["detail"]


@pytest.mark.parametrize(
    "body", ["[" * 100_000, '{"t": "\\ud800"}', '{"\\ud800": 1}', '{"size_mm": NaN}', "{", ""]
)
def test_odd_json_gets_a_plain_refusal(client, body):
    answer = client.post("/api/stage", content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code in (400, 422)
    assert isinstance(answer.json()["detail"], str)


def test_a_failure_is_logged_without_its_message(app, client, caplog):
    @app.get("/api/fails/{patient}")
    def fails(patient: str):
        raise KeyError(patient)

    answer = client.get("/api/fails/Ada-Patient")
    logged = "".join(r.getMessage() for r in caplog.records if r.name == "moltwin.web")
    assert answer.status_code == 500
    assert "KeyError" in logged
    assert "in fails" in logged
    assert "Ada-Patient" not in logged + answer.text


def test_the_workspace_is_private_and_has_one_server(app, client):
    root = app.state.workspace.root
    for folder in (root, root / "cohorts", root / "jobs"):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    with client, pytest.raises(mt.InputError, match="Another moltwin serve"):
        mt.serve(root, port=0)


def test_an_empty_token_would_let_anyone_in(tmp_path):
    with pytest.raises(mt.InputError, match="token"):
        create_app(tmp_path, "")
