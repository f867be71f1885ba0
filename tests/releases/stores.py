"""The stores that releases wrote, as `make` saved them."""

import json
import lzma
import subprocess
from dataclasses import dataclass
from pathlib import Path

STORES = Path(__file__).with_name("simulated_stores")
RELEASES = sorted(folder.name for folder in STORES.iterdir())


@dataclass(frozen=True)
class ReleasedStore:
    release: str
    database: str  # sqlite or postgresql

    def _unpacked(self, name):
        return lzma.decompress((STORES / self.release / f"{name}.xz").read_bytes())

    @property
    def backup(self):
        return self._unpacked(f"{self.database}.backup")

    @property
    def recorded(self):
        """`keys`, the secrets and names in it, and `answers`, what the release said of it."""
        return json.loads(self._unpacked(f"{self.database}.json"))

    @property
    def events(self):
        """The whole simulated school, to a week after the store's last."""
        return json.loads(self._unpacked("events.json"))

    def install(self, url):
        """Put it, untouched by today's code, in the empty database at `url`."""
        if self.database == "sqlite":
            Path(url.removeprefix("sqlite:///")).write_bytes(self.backup)
        else:
            subprocess.run(["pg_restore", "--no-owner", "-d", url], input=self.backup, check=True)
