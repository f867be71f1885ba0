import pytest
from fastapi.testclient import TestClient

from service import tasks
from service.app import create_app
from tests.support.running import TOKEN, context_of
from tests.support.small_school import NOW, add_course, at

# Each year's size tells it from the others.
YEARS = {("physics", "2026/27"): 20, ("physics/2026", "27"): 30, ("a/b", "100%/é"): 40}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    context = context_of(f"sqlite:///{tmp_path_factory.mktemp('api')}/trustcast.db")
    for (course, year), learners in YEARS.items():
        add_course(context, course, learners, 1, year=year)
    add_course(context, "R/D", 50, 1)
    with at():
        tasks.run_due(context, NOW)
    return TestClient(create_app(context), headers={"Authorization": f"Bearer {TOKEN}"})


@pytest.mark.parametrize(
    ("path", "course", "year"),
    [
        ("physics/2026%2F27", "physics", "2026/27"),
        ("physics/2026%2f27", "physics", "2026/27"),
        ("physics%2F2026/27", "physics/2026", "27"),
        ("physics/2026/27", "physics/2026", "27"),
        ("a%2Fb/100%25%2F%C3%A9", "a/b", "100%/é"),
        ("R%2FD/2026", "R/D", "2026"),
        ("R/D/2026", "R/D", "2026"),
        ("R%2FD%2F2026", "R/D", "2026"),
    ],
)
def test_a_name_may_hold_a_slash(client, path, course, year):
    years = {(each["course"], each["year"]): each for each in client.get("/api/courses").json()}
    sizes = {name: sum(each["predicted"].values()) for name, each in years.items() if each["week"]}
    assert len(set(sizes.values())) == 4
    assert len(client.get(f"/api/courses/{path}/predictions").json()) == sizes[course, year]
    assert client.get(f"/api/courses/{path}/trust").json()[0]["n"] == pytest.approx(
        sizes[course, year]
    )
    assert client.get(f"/api/courses/{path}/alerts").json() == []


@pytest.mark.parametrize("path", ["physics/2026%2F28", "physics/", "physics", "a%00/b", "%ff/%ff"])
def test_a_year_that_does_not_exist_is_not_found(client, path):
    assert client.get(f"/api/courses/{path}/trust").status_code == 404
