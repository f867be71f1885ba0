"""The source of Grafana's dashboards. `make dashboards` writes them to ../dashboards."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from config.grafana.source import course, models, operations, overview, school_year

FOLDER = Path(__file__).parent.with_name("dashboards")


def files() -> dict[Path, str]:
    """Each dashboard's file, and what it should hold."""
    texts = {}
    for module in (overview, course, models, school_year, operations):
        built = json.loads(JSONEncoder().encode(module.build().build()))
        for number, panel in enumerate(built["panels"], 1):
            panel["id"] = number
        for link in built["links"]:
            del link["placement"]  # the SDK hides every link in a menu
        texts[FOLDER / f"{built['uid']}.json"] = json.dumps(built, indent=1, sort_keys=True) + "\n"
    return texts
