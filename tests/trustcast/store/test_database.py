import pickle
import stat

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from trustcast.errors import InputError
from trustcast.store import tables
from trustcast.store.database import Store


def test_the_migrations_make_the_tables_that_the_code_uses(store):
    with store.read() as db:
        assert compare_metadata(MigrationContext.configure(db), tables.years.metadata) == []


def test_a_store_from_a_later_release_is_refused(store):
    with store.write() as db:
        db.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="a later Trustcast"):
        pickle.loads(pickle.dumps(store))


def test_only_its_owner_can_read_a_new_store(tmp_path):
    Store(f"sqlite:///{tmp_path}/store.db")
    assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o600}


def test_what_is_not_a_store_is_refused_with_the_cause(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database. " * 100)
    with pytest.raises(InputError, match="not a database"):
        Store(f"sqlite:///{tmp_path}/notes.txt")
    with pytest.raises(InputError, match="database_url must be"):
        Store("mysql://localhost/school")
