"""One MariaDB server."""

import os
import secrets

import pymysql

from tests.support.process import HOST, Server, find_program


class MariaDb(Server):
    def __init__(self):
        path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
        self.server, self.installer = (
            find_program(name, install="Debian's mariadb-server", path=path)
            for name in ("mariadbd", "mariadb-install-db")
        )
        super().__init__()
        self.password = secrets.token_hex(8)
        self.own = ["--no-defaults", f"--datadir={self.folder / 'data'}"]
        self.own += ["--innodb-log-file-size=32M", "--innodb-flush-log-at-trx-commit=0"]
        self.own += ["--user=root"] * (os.geteuid() == 0)

    def prepare(self):
        self.run(self.installer, *self.own, "--skip-test-db", "--skip-name-resolve")
        (self.folder / "start.sql").write_text(
            f"CREATE USER IF NOT EXISTS owner IDENTIFIED BY '{self.password}';\n"
            "GRANT ALL ON *.* TO owner WITH GRANT OPTION;\n"
        )

    def command(self):
        return [
            *(self.server, *self.own, f"--bind-address={HOST}", f"--port={self.port}"),
            *(f"--socket={self.folder / 'socket'}", f"--init-file={self.folder / 'start.sql'}"),
            *("--skip-name-resolve", "--character-set-server=utf8mb4", "--local-infile"),
        ]

    def connect(self, database=None):
        return pymysql.connect(
            host=HOST, port=self.port, user="owner", password=self.password, database=database,
            autocommit=True, local_infile=True,
        )  # fmt: skip

    def ready(self):
        try:
            self.connect().close()
        except pymysql.OperationalError:
            return False
        return True

    def url(self, database, user="owner", password=None):
        return f"mysql://{user}:{password or self.password}@{HOST}:{self.port}/{database}"

    def database(self):
        """Make an empty database and return its URL."""
        name = f"school_{secrets.token_hex(4)}"
        with self.connect() as db, db.cursor() as cursor:
            cursor.execute(f"CREATE DATABASE {name}")
        return self.url(name)
