from tests.support.chaos import NOW, ChaosTest


def test_three_consumers_and_two_schedulers_that_are_broken_end_as_one_that_is_not(
    database_url, kafka, smtp, tmp_path, monkeypatch, request
):
    monkeypatch.setenv("TRUSTCAST_NOW", NOW.isoformat())
    database = request.getfixturevalue("postgres") if "postgres" in database_url[:8] else None
    chaos = ChaosTest(database_url, database, kafka, smtp, seed=1)
    assert chaos.run(tmp_path, kills=3, courses=2, learners=300, past_years=1) > 50_000
