import pytest

from tests.support.alert_school import AlertSchool


@pytest.fixture
def faulty(tmp_path_factory, smtp, monkeypatch):
    """Opens a school of a kind in `alert_school.SIZES`, whose alerts fire and have been mailed."""
    return lambda kind, **settings: AlertSchool.copy(
        kind, tmp_path_factory, smtp, monkeypatch, **settings
    )
