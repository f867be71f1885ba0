"""The repository's Alertmanager configuration, pointed at a test's SMTP sink."""

import yaml

from tests.support.programs import ROOT

FOLDER = ROOT / "config/alertmanager"


def routing_to(smtp):
    config = yaml.safe_load((FOLDER / "alertmanager.yml").read_text())
    config["global"]["smtp_smarthost"] = f"{smtp.host}:{smtp.port}"
    config["templates"] = [str(FOLDER / name) for name in config["templates"]]
    for route in (config["route"], *config["route"]["routes"]):
        route |= {"group_wait": "1s", "group_interval": "1s"}
    return config
