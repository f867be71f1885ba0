"""One PostgreSQL server."""

import os
import secrets
import shutil
import signal
from pathlib import Path

import psycopg

from tests.support.process import HOST, Server, find_program

QUICK = ("fsync=off", "full_page_writes=off", "autovacuum=off", "max_wal_size=128MB")


class Postgres(Server):
    """A benchmark sets `durable`, so that commits wait for the disk as they do in service."""

    stop_signal = signal.SIGINT  # does not wait for clients to leave

    def __init__(self, durable=False):
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
        path = os.pathsep.join([*debian, os.environ["PATH"]])
        initdb = find_program("initdb", install="Debian's postgresql", path=path)
        self.bin = Path(initdb).resolve().parent
        super().__init__()
        self.durable = durable
        self.password = secrets.token_hex(8)

    def prepare(self):
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "nobody")
            self.launch = {"user": "nobody", "group": "nogroup", "extra_groups": []}
        (self.folder / "password").write_text(self.password)
        (self.folder / "password").chmod(0o644)  # the folder is closed to others
        self.run(
            *(self.bin / "initdb", "--pgdata=data", "--username=postgres", "--pwfile=password"),
            *("--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"),
        )

    def command(self):
        listen = ["-h", HOST, "-p", str(self.port), "-k", "", "-c", "max_connections=200"]
        quick = [] if self.durable else [f"--{setting}" for setting in QUICK]
        return [self.bin / "postgres", "-D", "data", *listen, *quick]

    def ready(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True

    def url(self, database="postgres", user="postgres", password=None):
        return f"postgresql://{user}:{password or self.password}@{HOST}:{self.port}/{database}"

    def database(self):
        """Make an empty database and return its URL."""
        name = f"school_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop(self, url):
        with psycopg.connect(self.url(), autocommit=True) as db:
            db.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
