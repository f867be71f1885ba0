"""Traefik with its default settings, as a proxy in front of one local server."""

import yaml

from tests.support.process import WebServer, find_program


class Traefik(WebServer):
    ready_path = "/healthz"

    def __init__(self, backend):
        self.program = find_program("traefik", install="conda-forge's traefik")
        super().__init__()
        self.backend = backend

    def prepare(self):
        routes = {
            "routers": {"all": {"rule": "PathPrefix(`/`)", "service": "backend"}},
            "services": {"backend": {"loadBalancer": {"servers": [{"url": self.backend}]}}},
        }
        (self.folder / "routes.yml").write_text(yaml.safe_dump({"http": routes}))

    def command(self):
        return [
            self.program,
            f"--entrypoints.web.address={self.address}",
            f"--providers.file.filename={self.folder / 'routes.yml'}",
            "--global.checknewversion=false",
            "--global.sendanonymoususage=false",
        ]
