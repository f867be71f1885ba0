"""Prometheus and Alertmanager."""

import yaml

from tests.support.process import WebServer, find_program


class _Monitor(WebServer):
    ready_path = "/-/ready"

    def __init__(self, program, config):
        super().__init__()
        self.config = config
        self.base = [program, "--config.file=config.yml", f"--web.listen-address={self.address}"]

    def prepare(self):
        (self.folder / "config.yml").write_text(yaml.safe_dump(self.config))


class Prometheus(_Monitor):
    """Scrapes `targets` (host:port) and evaluates the `rules` files every second."""

    def __init__(self, targets, rules=(), alertmanager=None):
        notified = (
            [{"static_configs": [{"targets": [alertmanager.address]}]}] if alertmanager else []
        )
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(path) for path in rules],
            "alerting": {"alertmanagers": notified},
            "scrape_configs": [
                {"job_name": "trustcast", "static_configs": [{"targets": list(targets)}]}
            ],
        }
        super().__init__(find_program("prometheus", install="Debian's prometheus"), config)

    def command(self):
        return [*self.base, "--storage.tsdb.path=data", "--rules.alert.resend-delay=1s"]

    def query(self, expression):
        """The series at the last scrape, as (labels, value) pairs."""
        rows = self.result("query", expression, time=self.last_scrape())
        return [(row["metric"], float(row["value"][1])) for row in rows]

    def last_scrape(self):
        """The time of the last that succeeded.

        On a busy machine one may overrun its second, and then every series ends until the next.
        """
        samples = (each for row in self.result("query", "up[10m]") for each in row["values"])
        return max((time for time, up in samples if up == "1"), default=0)

    def result(self, path, expression, **times):
        answer = self.http.post(f"/api/v1/{path}", data={"query": expression} | times).json()
        assert answer["status"] == "success", f"{expression}: {answer}"
        return answer["data"]["result"]


class Alertmanager(_Monitor):
    """Runs with `config`, the content of an alertmanager.yml."""

    def __init__(self, config):
        names = ("prometheus-alertmanager", "alertmanager")
        super().__init__(find_program(*names, install="Debian's prometheus-alertmanager"), config)

    def command(self):
        return [*self.base, "--storage.path=data", "--cluster.listen-address=", "--log.level=debug"]
