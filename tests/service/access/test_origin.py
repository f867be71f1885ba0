import socket

import pytest
from fastapi.testclient import TestClient

from service.app import create_app
from tests.support.process import HOST
from tests.support.running import TOKEN, context_of
from tests.support.servers import or_skip
from tests.support.traefik_server import Traefik
from tests.support.trustcast_server import Trustcast

BEARER = {"Authorization": f"Bearer {TOKEN}"}
CLUSTER = {"host": "0.0.0.0", "public_url": "https://trustcast.school.example"}
COMPOSE = {"host": "0.0.0.0", "public_url": "http://127.0.0.1:8000"}


@pytest.mark.parametrize(
    ("settings", "headers", "api", "metrics"),
    [
        ({}, {}, 200, 200),
        ({}, {"Host": "localhost:8000"}, 200, 200),
        ({}, {"Host": "[::1]:8000"}, 200, 200),
        ({}, {"Host": "trustcast.school.example"}, 401, 401),
        ({}, {"Host": "localhost.school.example"}, 401, 401),
        ({}, {"Host": "["}, 401, 401),
        ({}, {"X-Forwarded-For": "127.0.0.1"}, 401, 401),
        ({}, {"X-Forwarded-Proto": "https"}, 401, 401),
        ({}, {"Forwarded": "for=192.0.2.1"}, 401, 401),
        ({}, {"X-Real-IP": "192.0.2.1"}, 401, 401),
        ({}, {"Via": "1.1 proxy"}, 401, 401),
        (COMPOSE, {"Host": "trustcast:8000"}, 401, 200),
        (CLUSTER, {"Host": "10.42.0.7:8000"}, 401, 200),
        (CLUSTER, {"Host": "Trustcast.School.example.:443"}, 401, 401),
        (CLUSTER, {"Host": "10.42.0.7:8000", "X-Forwarded-For": "192.0.2.1"}, 401, 401),
    ],
)
def test_figures_need_a_token_from_the_public_side(tmp_path, settings, headers, api, metrics):
    app = create_app(context_of(f"sqlite:///{tmp_path}/store.db", **settings))
    client = TestClient(app, "http://127.0.0.1:8000", headers=headers)
    paths = ["/api/courses", "/metrics", "/readyz"]
    assert [client.get(path).status_code for path in paths] == [api, metrics, 200]
    assert [client.get(path, headers=BEARER).status_code for path in paths] == [200] * 3


def test_a_real_proxy_gets_no_figures_without_a_token(tmp_path):
    variables = {"TRUSTCAST_DATABASE_URL": f"sqlite:///{tmp_path}/a.db", "TRUSTCAST_TOKEN": TOKEN}
    with (
        Trustcast(["serve", "--web-only"], variables) as service,
        or_skip(Traefik, f"http://{service.address}") as proxy,
    ):
        disguise = {"Host": "localhost", "Connection": "X-Forwarded-For, X-Real-Ip"}
        for path in ("/metrics", "/api/courses"):
            assert service.http.get(path).status_code == 200
            assert proxy.http.get(path).status_code == 401
            assert proxy.http.get(path, headers=disguise).status_code == 401
            assert proxy.http.get(path, headers=BEARER).status_code == 200

        # A bare `proxy_pass` of nginx sends this.
        with socket.create_connection((HOST, service.port)) as connection:
            connection.sendall(f"GET /metrics HTTP/1.0\r\nHost: {service.address}\r\n\r\n".encode())
            assert b" 401 " in connection.recv(100)
