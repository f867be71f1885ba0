"""Runs PostgreSQL's client programs. No secret is put in their arguments, which anyone can list."""

import os
import re
import subprocess
from tempfile import NamedTemporaryFile

from psycopg.conninfo import make_conninfo

from trustcast.errors import InputError
from trustcast.store.database import Store

_SECRET = re.compile(r"password|secret|_key$")


def run_on(store: Store, program: str, *arguments: str) -> None:
    """Run a program that connects to the store."""
    _, given = store.engine.dialect.create_connect_args(store.engine.url)
    parameters = {name: str(value) for name, value in given.items() if name != "context"}
    secrets = {name: parameters.pop(name) for name in list(parameters) if _SECRET.search(name)}
    variables = {"PGPASSWORD": secrets.pop("password")} if "password" in secrets else {}
    with NamedTemporaryFile("w", encoding="utf-8") as services:
        if secrets:  # these have no variable, but can be given in a service file
            lines = [f"{name}={value}" for name, value in secrets.items()]
            print("[trustcast]", *lines, sep="\n", file=services, flush=True)
            variables |= {"PGSERVICEFILE": services.name, "PGSERVICE": "trustcast"}
        target = f"--dbname={make_conninfo('', **parameters)}"
        run(program, "--no-password", target, *arguments, **variables)


def run(program: str, *arguments: str, **variables: str) -> str:
    """Return what the program prints."""
    try:
        done = subprocess.run(
            [program, *arguments], env=os.environ | variables, capture_output=True, text=True
        )
    except FileNotFoundError:
        raise InputError(f"{program} is missing: install PostgreSQL's client programs") from None
    if done.returncode:
        raise InputError(done.stderr.strip())
    return done.stdout
