"""How each sender proves itself, and which browsers may send."""

import base64
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from fastapi.testclient import TestClient

from service.app import create_app
from tests.support.platforms import COURSE_ID, SITE, caliper_event, envelope, statement
from tests.support.process import HOST
from tests.support.running import TOKEN, context_of, queues

CANVAS = f"/caliper?token={TOKEN}"


def new_key():
    return rsa.generate_private_key(65537, 2048)


KEY = new_key()


@pytest.fixture
def keys_file(tmp_path):
    public = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
    (tmp_path / "keys").mkdir()
    (tmp_path / "keys/jwks").write_text(json.dumps({"keys": [public | {"kid": "this-month"}]}))
    return tmp_path / "keys/jwks"


@pytest.fixture
def client(tmp_path, keys_file):
    handler = partial(SimpleHTTPRequestHandler, directory=keys_file.parent)
    with HTTPServer((HOST, 0), handler) as keys:
        threading.Thread(target=keys.serve_forever, args=[0.01]).start()
        ingestion = {"canvas_keys_url": f"http://{HOST}:{keys.server_port}/jwks"}
        context = context_of(
            f"sqlite:///{tmp_path}/store.db",
            reading={"courses": {COURSE_ID: "physics"}},
            ingestion=ingestion | {"xapi_origins": [f"{SITE}/"]},
        )
        yield TestClient(create_app(context))
        keys.shutdown()


def stored(client):
    """A click, once stored, counts two with its implied enrolment."""
    return queues(client.app.state.context.store).events["stored"]


def signed(key=KEY, key_id="this-month", algorithm="RS256"):
    claims = envelope(caliper_event("ada")) | {"exp": 1}
    return jwt.encode(claims, key, algorithm, {"kid": key_id})


def test_open_edx_sends_a_list_of_envelopes_with_basic_credentials(client):
    sent = [envelope(caliper_event("ada"))]
    assert client.post("/caliper", json=sent, auth=("edx", "wrong")).status_code == 401
    assert stored(client) == 0
    assert client.post("/caliper", json=sent, auth=("edx", TOKEN)).status_code == 200
    assert stored(client) == 2


def test_canvas_sends_plain_json_with_the_token_in_the_address(client):
    sent = envelope(caliper_event("ada"))
    assert client.post("/caliper?token=wrong", json=sent).status_code == 401
    assert client.post(f"/xapi/statements?token={TOKEN}", json=statement("a")).status_code == 401
    assert (client.post(CANVAS, json=sent).status_code, stored(client)) == (200, 2)


@pytest.mark.parametrize("spelling", ["{}", '"{}"', "{}\n"])
def test_canvas_s_signed_payload_is_stored_however_late_it_is_delivered(client, spelling):
    assert client.post(CANVAS, content=spelling.format(signed())).status_code == 200
    assert stored(client) == 2


def test_a_signature_does_not_replace_the_token_since_all_schools_share_the_keys(client):
    assert client.post("/caliper", content=signed()).status_code == 401


def test_a_payload_that_canvas_did_not_sign_is_refused(client):
    header, _, signature = signed().split(".")
    other = base64.urlsafe_b64encode(json.dumps(envelope(caliper_event("bob"))).encode())
    altered = f"{header}.{other.decode().rstrip('=')}.{signature}"
    bodies = signed(new_key()), signed(key_id="other"), signed(None, algorithm="none"), altered
    assert [client.post(CANVAS, content=body).status_code for body in bodies] == [401] * 4
    assert stored(client) == 0


def test_canvas_is_asked_to_try_again_while_its_keys_cannot_be_fetched(client, keys_file):
    keys_file.unlink()
    assert (client.post(CANVAS, content=signed()).status_code, stored(client)) == (503, 0)


def preflight(client, origin, path="/xapi/statements"):
    asked = {"Origin": origin, "Access-Control-Request-Method": "PUT"}
    asked["Access-Control-Request-Headers"] = "authorization,content-type,x-experience-api-version"
    answer = client.options(path, headers=asked)
    return answer.is_success, answer.headers.get("access-control-allow-origin")


def test_a_page_of_a_listed_site_may_send_xapi_and_nothing_else(client):
    assert preflight(client, SITE) == (True, SITE)
    assert preflight(client, "https://other.example") == (False, None)
    assert preflight(client, SITE, "/api/events") == (False, None)
    browser = {"Origin": SITE, "Sec-Fetch-Site": "cross-site"}
    answer = client.post("/xapi/statements", json=statement("a"), auth=("", TOKEN), headers=browser)
    assert (answer.headers["access-control-allow-origin"], stored(client)) == (SITE, 2)
