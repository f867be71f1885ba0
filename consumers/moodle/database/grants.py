"""The SQL that gives a role just the columns that a sync reads."""

from consumers.moodle.database import columns
from consumers.moodle.database.site import Site, words

ROLE = "trustcast"


def script(site: Site) -> str:
    """For the tables that this site has, under its prefix."""
    quote, mysql = site.driver.quote, site.address.kind == "mysql"
    role = f"'{ROLE}'@'%'" if mysql else ROLE
    create = f"USER {role} IDENTIFIED BY" if mysql else f"ROLE {role} LOGIN PASSWORD"
    lines = [
        "-- Run this as the database's administrator, with a password of your own.",
        f"CREATE {create} 'CHANGE-ME';",
    ]
    if not mysql:
        lines += [
            f"ALTER ROLE {role} SET default_transaction_read_only = on;",
            f'GRANT CONNECT ON DATABASE "{site.address.database}" TO {role};',
            f'GRANT USAGE ON SCHEMA "{site.schema}" TO {role};',
        ]
    for table, names in sorted((columns.REQUIRED | columns.OPTIONAL).items()):
        if site.has(table):
            listed = ", ".join(quote + name + quote for name in names.split())
            lines += [f"GRANT SELECT ({listed}) ON {site.quoted(site.prefix + table)} TO {role};"]
    view, config = site.quoted(columns.CONFIG_VIEW), site.quoted(site.prefix + "config")
    lines += [
        "-- Moodle's configuration holds passwords too, so the role sees three of its rows.",
        f"CREATE OR REPLACE VIEW {view} AS SELECT name, value FROM {config}",
        f"  WHERE name IN ({words(columns.CONFIG_NAMES)});",
        f"GRANT SELECT ON {view} TO {role};",
    ]
    return "\n".join(lines)
