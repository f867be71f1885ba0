import pytest

from tests.support.moodle_site import MoodleSite, sample
from tests.support.syncing import Follower


@pytest.fixture
def server(request):
    """PostgreSQL, unless the test is marked `on_both`."""
    return request.getfixturevalue(getattr(request, "param", "postgres"))


@pytest.fixture
def moodle(server, shared):
    """A function that makes a Moodle with some of the sample's courses."""
    made = []

    def make(*courses, tables=None, **more):
        made.append(MoodleSite(server, shared, tables or sample(shared, *courses), **more))
        return made[-1]

    yield make
    for site in made:
        site.close()


@pytest.fixture
def follow(tmp_path):
    """A function that gives a Moodle a new store."""
    made = []

    def make(site, database_url=None):
        made.append(Follower(site, database_url or f"sqlite:///{tmp_path}/{len(made)}.db"))
        return made[-1]

    yield make
    for follower in made:
        follower.store.engine.dispose()
