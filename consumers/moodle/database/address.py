"""The setting `moodle.database_url`. No message quotes it."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from trustcast.errors import InputError

_KINDS = {"postgres": "postgresql", "pgsql": "postgresql", "mysql": "mysql", "mariadb": "mysql"}
# The password runs to the last @, so that it may be typed as it stands in Moodle's config.php.
_URL = re.compile(
    rf"(?:jdbc:)?(?P<kind>{'|'.join(_KINDS)})[\w+]*://"
    r"(?:(?P<user>[^:/?]*)(?::(?P<password>(?:(?![?&]password=).)*))?@)?"
    r"(?:\[(?P<ipv6>[\da-f:]+)\]|(?P<host>[\w.%-]*))(?::(?P<port>\d{1,5}))?"
    r"/(?P<database>[^/?@]+)(?:\?(?P<query>.*))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Address:
    kind: str  # postgresql or mysql
    database: str
    parameters: dict[str, str] = field(repr=False)  # host, port, user, password and the query's

    def __str__(self) -> str:
        port = self.parameters.get("port")
        host = self.parameters.get("host", "") + (f":{port}" if port else "")
        return f"{self.kind}://{host}/{self.database}"


def parse(url: str) -> Address:
    found = _URL.fullmatch(url.strip())
    if not found:
        raise InputError(
            "moodle.database_url must be postgresql://USER:PASSWORD@HOST/DATABASE, "
            "or the same with mysql:// or mariadb://"
        )
    parts = {name: found[name] for name in ("user", "password", "port")}
    parts["host"] = found["ipv6"] or found["host"]
    parameters = {name: unquote(value) for name, value in parts.items() if value}
    parameters |= parse_qsl(found["query"] or "")
    return Address(_KINDS[found["kind"].lower()], unquote(found["database"]), parameters)
