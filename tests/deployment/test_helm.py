import json
import os
import sys
import tarfile
import tomllib
from collections import defaultdict
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
import yaml
from kafka import KafkaProducer

from service import settings
from tests.support import grafana
from tests.support.programs import ROOT, FailedError, output
from tests.support.trustcast_server import COMMAND, Trustcast
from tests.support.waiting import wait_until

CHART = "helm/trustcast"
IMAGE = ("--set", "image.repository=registry.example/trustcast")
SQLITE = ("-f", "helm/examples/sqlite.yaml")
PRODUCTION = ("-f", "helm/examples/production.yaml")
UNUSUAL = {
    "image": {"tag": "1.0", "pullSecrets": [{"name": "registry"}]},
    "web": {"replicas": 0, "resources": None},
    "settings": {
        "dask_address": "tcp://dask:8786",
        "courses": {'l\'art: "brut"': {"model": "forest"}},
    },
    "pods": {
        "user": None,
        "annotations": {"team": "data"},
        "nodeSelector": {"pool": "school"},
        "tolerations": [{"key": "school", "operator": "Exists"}],
    },
    "networkPolicy": {
        "enabled": True,
        "from": [{"podSelector": {}}],
        "egress": [{"ports": [{"port": 5432}]}],
    },
}
VALUES = {
    "defaults": (),
    "sqlite": SQLITE,
    "production": PRODUCTION,
    "unusual": ("--set-json", json.dumps(UNUSUAL)),
}
WORKLOADS = ("Deployment", "Job")
OPERATORS_KINDS = {"PrometheusRule", "ServiceMonitor"}  # the validator has no schema for them


@cache
def render(*values):
    return output("helm", "template", "school", CHART, *IMAGE, *values)


def objects(*values, kind=None):
    found = filter(None, yaml.load_all(render(*values), yaml.CSafeLoader))
    return [each for each in found if kind in (None, each["kind"])]


def pods(rendered):
    specs = [each["spec"]["template"]["spec"] for each in rendered if each["kind"] in WORKLOADS]
    return {spec["containers"][0]["name"]: spec for spec in specs}


@pytest.mark.parametrize("values", VALUES.values(), ids=VALUES)
def test_the_chart_passes_helms_lint_and_kubernetes_schemas(values, tmp_path):
    assert "0 chart(s) failed" in output("helm", "lint", "--strict", CHART, *IMAGE, *values)
    manifest = tmp_path / "manifest.yaml"
    manifest.write_text(render(*values))
    validator = Path(sys.executable).with_name("kubernetes-validate")
    verdicts = output(str(validator), "--strict", manifest).splitlines()
    known = [each for each in objects(*values) if each["kind"] not in OPERATORS_KINDS]
    assert sum(" passed for resource " in line for line in verdicts) == len(known)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ((*SQLITE, "--set", "web.replicas=2"), "SQLite allows one pod"),
        ((*SQLITE, "--set", "consumer.replicas=1"), "SQLite allows one pod"),
        ((*SQLITE, "--set", "scheduler.replicas=1"), "SQLite allows one pod"),
        ((*SQLITE, "--set", "settings.dask_address=dask:8786"), "SQLite allows one pod"),
        (("--set", "settings.database_url=sqlite:///other.db"), "database_url"),
        (("--set", "env.TRUSTCAST_DATABASE_URL=sqlite:///other.db"), "TRUSTCAST_DATABASE_URL"),
        (("--set", "settings.moodle.database_url=mysql://moodle"), "database_url"),
        (("--set", "settings.smtp.password=secret"), "password"),
        (("--set", "settings.channels.teams.url=secret"), "url"),
        (("--set", "settings.openid.client_secret=secret"), "client_secret"),
        (("--set", "settings.lti.canvas.client_id=10000000000002"), "client_id"),
        (("--set", "settings.defaults.leave_out[0]=2020"), "leave_out"),
        (("--set", "web.replica=3"), "replica"),
        (("--set", "image.repository="), "image.repository"),
        (("--set", "ingress.enabled=true"), "ingress.host"),
        (("--set", "networkPolicy.enabled=true"), "networkPolicy.from"),
    ],
)
def test_values_that_would_do_harm_are_refused_by_name(values, cause):
    with pytest.raises(FailedError, match=cause):
        render(*values)


def test_the_roles_scale_apart_and_a_consumer_needs_kafka():
    def replicas(*values):
        found = objects(*values, kind="Deployment")
        return {each["metadata"]["name"].split("-")[-1]: each["spec"]["replicas"] for each in found}

    assert replicas() == {"web": 2, "scheduler": 1}
    assert replicas(*PRODUCTION, "--set", "web.replicas=5") == {
        "web": 5,
        "consumer": 3,
        "scheduler": 2,
    }
    assert replicas(*SQLITE) == {"web": 1}


def test_every_pod_meets_the_restricted_security_standard():
    found = pods(objects(*PRODUCTION))
    assert set(found) == {"web", "consumer", "scheduler", "migration"}
    for pod in found.values():
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        assert container["securityContext"]["allowPrivilegeEscalation"] is False
        assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
        assert container["resources"]["limits"]["memory"]


def test_the_ingress_reaches_only_the_web_pods():
    rendered = objects(*PRODUCTION)
    services = {e["metadata"]["name"]: e["spec"] for e in rendered if e["kind"] == "Service"}
    labels = [
        e["spec"]["template"]["metadata"]["labels"] for e in rendered if e["kind"] in WORKLOADS
    ]
    (ingress,) = (each for each in rendered if each["kind"] == "Ingress")
    reached = {}
    for route in ingress["spec"]["rules"][0]["http"]["paths"]:
        selector = services[route["backend"]["service"]["name"]]["selector"].items()
        chosen = [each for each in labels if selector <= each.items()]
        reached[route["path"]] = [each["app.kubernetes.io/component"] for each in chosen]
    assert reached == {"/": ["web"]}


def test_a_packaged_chart_holds_the_repositorys_rules_and_dashboards(tmp_path):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    output("helm", "package", CHART, "--destination", tmp_path)
    (package,) = tmp_path.iterdir()
    with tarfile.open(package) as archive:
        assert yaml.safe_load(archive.extractfile("trustcast/Chart.yaml"))["appVersion"] == version
    text = output("helm", "template", package, *IMAGE, *PRODUCTION)
    rendered = list(filter(None, yaml.load_all(text, yaml.CSafeLoader)))
    (rules,) = (each["spec"] for each in rendered if each["kind"] == "PrometheusRule")
    assert rules == yaml.safe_load((ROOT / "config/prometheus/rules.yml").read_text())
    files = {name: text for each in rendered for name, text in each.get("data", {}).items()}
    del files["trustcast.toml"]
    assert {name[:-5]: json.loads(text) for name, text in files.items()} == grafana.DASHBOARDS


def container_of(pod, rendered, secrets, root):
    """A pod's arguments and variables, with its volumes laid out under `root`."""
    (container,) = pod["containers"]
    maps = {each["metadata"]["name"]: each for each in rendered if each["kind"] == "ConfigMap"}
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    variables = {
        each["name"]: each.get("value") or secrets[each["valueFrom"]["secretKeyRef"]["name"]]
        for each in container["env"]
    }
    for mount in container["volumeMounts"]:
        inside, outside = mount["mountPath"], root / mount["name"]
        outside.mkdir(exist_ok=True)
        if source := volumes[mount["name"]].get("configMap"):
            for name, text in maps[source["name"]]["data"].items():
                (outside / name).write_text(text)
        if inside != "/tmp":
            variables = {k: v.replace(f"{inside}/", f"{outside}/") for k, v in variables.items()}
    return container["args"], variables


def assert_probes_pass(pod, running):
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert running.http.get(pod["containers"][0][probe]["httpGet"]["path"]).status_code == 200


def test_the_rendered_containers_migrate_serve_consume_and_schedule(
    postgres, kafka, smtp, tmp_path
):
    topic = kafka.topic()
    here = {
        "kafka": {
            "brokers": kafka.secure_brokers,
            "topic": topic,
            "username": kafka.username,
            "ssl_ca": str(kafka.certificate),
        },
        "smtp": {"host": smtp.host, "port": smtp.port},
    }
    rendered = objects(*PRODUCTION, "--set-json", json.dumps({"settings": here}))
    secrets = {
        "trustcast-database": postgres.database(),
        "trustcast-kafka": kafka.password,
        "trustcast-mail": "unused",
        "trustcast-openid": "unused",
    }
    found = pods(rendered)
    arguments, variables = container_of(found.pop("migration"), rendered, secrets, tmp_path)
    output(str(COMMAND), *arguments, env=os.environ | variables)
    grafana.reader(postgres, secrets["trustcast-database"]).close()  # the views now exist

    course = {"id": "1", "type": "course", "course": "art", "year": "2026", "weeks": 4}
    producer = KafkaProducer(bootstrap_servers=kafka.brokers)
    dates = {"start": "2099-09-07", "time": "2026-01-01T00:00:00Z"}
    producer.send(topic, json.dumps(course | dates).encode())
    producer.close()
    with ExitStack() as stack:

        def start(role, then):
            pod = found.pop(role)
            running = stack.enter_context(
                Trustcast(*container_of(pod, rendered, secrets, tmp_path))
            )
            assert_probes_pass(pod, running)
            wait_until(lambda: then in running.http.get("/metrics").text, what=then)

        start("web", 'trustcast_events_total{result="stored"} 0')
        start("consumer", 'trustcast_events_total{result="stored"} 1')
        start("scheduler", 'trustcast_run_failed{course="art",year="2026"} 0')
    assert not found


def test_a_web_pod_is_given_the_providers_secret_and_the_platform(tmp_path, monkeypatch):
    rendered = objects(*PRODUCTION)
    secrets = defaultdict(str, {"trustcast-openid": "1e3"})
    for name, value in container_of(pods(rendered)["web"], rendered, secrets, tmp_path)[1].items():
        monkeypatch.setenv(name, value)
    loaded = settings.load()
    assert loaded.openid.client_secret.get_secret_value() == "1e3"
    assert loaded.openid.roles.administrator == ("trustcast-admins",)
    assert loaded.lti["canvas"].client_id == "10000000000002"


def test_the_single_pod_keeps_sqlite_on_its_volume(tmp_path):
    rendered = objects(*SQLITE)
    (pod,) = pods(rendered).values()
    with Trustcast(*container_of(pod, rendered, {}, tmp_path)) as running:
        assert_probes_pass(pod, running)
    (claimed,) = (volume["name"] for volume in pod["volumes"] if "persistentVolumeClaim" in volume)
    assert (tmp_path / claimed / "trustcast.db").stat().st_size
