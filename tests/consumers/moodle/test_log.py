import msgspec
import pytest

from consumers.common import people
from consumers.exports.roster import NAMESAKE, STRANGER
from tests.support.platforms import (
    LOG_HEADER,
    TEACHER,
    as_csv,
    logged,
    moodle_gradebook,
    moodle_log,
)
from tests.support.reading import course_file, read, write
from trustcast.errors import InputError

ADA, BOB = ("Ada Byron", 70), ("Bob Ray", 80)
PEOPLE = [("Ada Byron", 7, "-", "-"), ("Bob Ray", 8, "-", "-")]
NOON = "23/09/26, 12:00"


def read_logs(folder, *logs, more="", people=PEOPLE):
    book = write(folder / "grades.csv", moodle_gradebook("2026-12-01", people))
    written = [write(folder / f"log-{n}.csv", log) for n, log in enumerate(logs)]
    return read(course_file(folder, more), book, *written)


def times(folder, *formatted, more=""):
    log = moodle_log(logged(time, ADA) for time in formatted)
    return read_logs(folder, log, more=more).of("activity", "time")


def test_the_sample(shared, tmp_path):
    plan = 'course = "c"\nyear = "2023"\nstart = 2023-01-09\nweeks = 9\nlearner_id = "platform"'
    log = shared / "formats/moodle-logs-rotelli/example_platform_logs.csv"
    found = read(write(tmp_path / "c.toml", plan), log)
    assert found.learners == ["287"]
    assert found.of("activity", "learner", "time") == [("287", "2023-01-23T11:56:00")] * 4
    assert (found.marks, found.ignored) == ([], {people.NOBODY: 13, people.STAFF: 3})


@pytest.mark.parametrize(
    ("decisive", "ambiguous"),
    [
        ("23/09/26, 12:09", "1/10/26, 12:09"),
        ("23/09/26, 12:09:00", "01/10/26, 12:09:00"),
        ("09/23/26, 12:09", "10/01/26, 12:09"),
        ("9/23/2026 12:09 PM", "10/1/2026 12:09 PM"),
        ("23/09/2026 12:09", "01/10/2026 12:09"),
        ("23 September, 12:09", "1 October, 12:09"),
        ("23 sept. 26, 12:09", "1 oct. 26, 12:09"),
        ("miércoles, 23 de septiembre de 2026, 12:09", "jueves, 1 de octubre de 2026, 12:09"),
    ],
)
def test_the_order_of_day_and_month_is_decided_once_for_the_file(tmp_path, decisive, ambiguous):
    assert times(tmp_path, ambiguous, decisive) == ["2026-09-23T12:09:00", "2026-10-01T12:09:00"]


def test_dates_that_leave_doubt_name_the_option_that_settles_it(tmp_path):
    with pytest.raises(InputError, match=r"09/10/26 may have the day .* Set date_order"):
        times(tmp_path, "09/10/26, 12:09")
    explicit = times(tmp_path, "09/10/26, 12:09", more='date_order = "month-first"')
    assert explicit == ["2026-09-10T12:09:00"]


def test_dates_in_both_orders_are_an_error(tmp_path):
    with pytest.raises(InputError, match="09/24/26 is month-first"):
        times(tmp_path, NOON, "09/24/26, 12:00")


def test_a_date_with_no_year_may_be_in_the_next(tmp_path):
    assert times(tmp_path, "5 January, 09:44") == ["2027-01-05T09:44:00"]


@pytest.mark.parametrize(
    "header",
    [
        "Heure;Nom complet;Utilisateur touché;Contexte de l’événement;Composant;Nom de l’événement",
        "Hora;Nombre completo del usuario;Usuario afectado;Contexto del evento;Componente;"
        "Nombre evento",
        "Hora;Nome completo;Usuário afetado;Contexto do Evento;Componente;Nome do evento",
        "Zeit;Vollständiger Name;Betroffene/r Nutzer/in;Ereigniskontext;Komponente;Ereignisname",
        "Tijd;Volledige naam;Betrokken gebruiker;Gebeurteniscontext;Component;Gebeurtenis",
    ],
)
def test_a_translated_log_is_understood_by_its_descriptions(tmp_path, header):
    row = list(logged(NOON, ADA, "submitted", "Assignment: Essay"))
    row[5] = "translated"
    found = read_logs(
        tmp_path, moodle_log([row], [*header.split(";"), "Descrição", "Origem", "IP"])
    )
    assert found.of("submission", "learner", "assessment") == [("7", "Assignment: Essay")]


def test_overlapping_exports_count_each_click_once_and_keep_identical_rows(tmp_path):
    twins, later = [logged(NOON, ADA)] * 2, logged("30/09/26, 08:00", ADA)
    found = read_logs(tmp_path, moodle_log(twins), moodle_log([later, *twins, twins[0]]))
    assert found.year.final().activity.sum() == 4


def test_teachers_guests_and_the_test_student_are_not_learners(tmp_path):
    others = [
        TEACHER,
        ("-", 0),
        ("Guest user", 1),
        ("Test Student", 5),
        ("Tess Tutor as Ada Byron", 70),
    ]
    found = read_logs(tmp_path, moodle_log(logged(NOON, who) for who in [ADA, *others]))
    assert (found.learners, found.of("activity", "learner")) == (["7", "8"], ["7"])
    assert found.ignored == {people.NOBODY: 3, STRANGER: 2}


@pytest.mark.parametrize("listed", [PEOPLE, [*PEOPLE, ("Ada Byron", 9, "-", "-")]])
def test_two_people_of_one_name_are_never_merged(tmp_path, listed):
    log = moodle_log(logged(NOON, who) for who in (ADA, ("Ada Byron", 90), BOB))
    found = read_logs(tmp_path, log, people=listed)
    assert (found.of("activity", "learner"), found.refused) == (["8"], {NAMESAKE: 2})
    explicit = read_logs(tmp_path, log, people=listed, more='moodle_ids = { 70 = "7", 90 = "" }')
    assert (explicit.of("activity", "learner"), explicit.refused) == (["7", "8"], {})


def test_a_log_may_put_the_family_name_first_and_spell_accents_another_way(tmp_path):
    log = moodle_log([logged(NOON, ("BRONTE\u0308, Zoe\u0301", 3))])
    assert read_logs(tmp_path, log, people=[("Zoé Brontë", 7, "-", "-")]).of(
        "activity", "learner"
    ) == ["7"]


def test_a_review_names_the_attempt_s_owner_first_but_is_the_reviewer_s_click(tmp_path):
    said = (
        "The user with id '70' has had their attempt with id '1' reviewed by the user with id '80'."
    )
    row = (
        NOON,
        "Bob Ray",
        "Ada Byron",
        "Quiz: Final",
        "Quiz",
        "Quiz attempt reviewed",
        said,
        "web",
        "",
    )
    log = write(tmp_path / "log.csv", moodle_log([row]))
    assert read(course_file(tmp_path, 'learner_id = "platform"'), log).learners == ["80"]


def test_a_log_alone_does_not_invent_learners(tmp_path):
    with pytest.raises(InputError, match="does not say who is a learner"):
        read(course_file(tmp_path), write(tmp_path / "log.csv", moodle_log([logged(NOON, ADA)])))


def test_a_site_s_log_needs_to_be_told_the_course(tmp_path):
    rows = [("Physics", *logged(NOON, ADA)), ("Art", *logged(NOON, BOB))]
    log = as_csv([("Course", *LOG_HEADER), *rows])
    with pytest.raises(InputError, match="a log of these courses: 'Physics', 'Art'"):
        read_logs(tmp_path, log)
    assert read_logs(tmp_path, log, more='platform_ids = ["Physics"]').of(
        "activity", "learner"
    ) == ["7"]


def test_another_year_s_log_is_an_error(tmp_path):
    with pytest.raises(InputError, match="runs from 2024-09-23 to 2024-09-23, but physics 2026"):
        times(tmp_path, "23/09/24, 12:00")


def test_a_row_with_no_date_is_refused_by_its_number(tmp_path):
    found = read_logs(tmp_path, moodle_log([logged(NOON, ADA), logged("soon", ADA)]))
    assert [(r.place[-5:], r.reason) for r in found.refusals] == [
        ("row 3", "the time is not a date")
    ]


def test_a_log_in_json_is_read_as_the_same_log_in_csv(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", "2026-12-01")  # the course's id holds the time
    rows = [logged(NOON, ADA), logged(NOON, BOB, "submitted", "Assignment: Essay")]
    keys = [heading.lower().replace(" ", "") for heading in LOG_HEADER]
    as_json = msgspec.json.encode([[dict(zip(keys, row, strict=True)) for row in rows]])
    found = read_logs(tmp_path, as_json)
    assert found.of("activity", "learner") == ["7", "8"]
    assert found.events == read_logs(tmp_path, moodle_log(rows)).events
    with pytest.raises(InputError, match="rows have no headings: download it as CSV"):
        read_logs(tmp_path, msgspec.json.encode([rows]))


def test_a_log_in_which_no_name_matches_shows_a_name_from_each_side(tmp_path):
    log = moodle_log([logged(NOON, ("Ada Byron S7", 70))])
    with pytest.raises(
        InputError, match="has 'Ada Byron S7', and the learners include 'Ada Byron'"
    ):
        read_logs(tmp_path, log)


def test_a_log_of_a_course_that_is_still_being_prepared_is_no_error(tmp_path):
    log = moodle_log([logged(NOON, TEACHER), logged(NOON, TEACHER, "enrolled", whom=ADA)])
    assert read_logs(tmp_path, log).ignored == {STRANGER: 2}


@pytest.mark.parametrize(
    ("mapping", "table"),
    [
        ('type="mark", learner="Id"', "Id,Quiz: Final\nAda Byron,5\n"),
        ('type="mark", learner="Id", name="Name"', "Id,Name,Quiz: Final\nk1,Ada Byron,5\n"),
        ('type="enrolment", learner="Id", name="Name"', "Id,Name\nk1,Ada Byron\n"),
    ],
)
def test_a_school_s_own_table_can_say_who_is_a_learner(tmp_path, mapping, table):
    log = write(tmp_path / "log.csv", moodle_log([logged(NOON, ADA)]))
    plan = course_file(tmp_path, f"tables = [{{ {mapping} }}]")
    found = read(plan, log, write(tmp_path / "t.csv", table))
    assert found.of("activity", "learner") == found.learners != []


def test_an_escaped_dash_is_no_affected_user(tmp_path):
    row = logged(NOON, ADA, "submitted", "Assignment: Essay", whom=("'-", None))
    assert read_logs(tmp_path, moodle_log([row])).of("submission", "learner") == ["7"]
