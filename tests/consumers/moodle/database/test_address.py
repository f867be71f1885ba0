import pytest

from consumers.moodle.database import log
from consumers.moodle.database.address import parse
from trustcast.errors import InputError


@pytest.mark.parametrize(
    ("scheme", "kind"),
    [
        *[(each, "postgresql") for each in ("postgres", "postgresql+psycopg2", "pgsql")],
        *[(each, "mysql") for each in ("mysql", "mysqli", "MariaDB", "mysql+pymysql")],
    ],
)
def test_each_usual_spelling_is_read(scheme, kind):
    assert str(parse(f"{scheme}://ada:secret@db:99/moodle")) == f"{kind}://db:99/moodle"


@pytest.mark.parametrize(
    "url",
    [
        "postgres://ada:s@e/c#r?e:t@db/moodle",
        "postgres://ada:s%40e%2Fc%23r%3Fe%3At@db/moodle?sslmode=require",
        "jdbc:postgresql://db/moodle?user=ada&password=s@e/c%23r?e:t",
    ],
)
def test_a_password_may_be_typed_as_it_is_and_is_never_shown(url):
    address = parse(url)
    assert address.parameters["password"] == "s@e/c#r?e:t"
    assert str(address) == "postgresql://db/moodle" and "s@e" not in repr(address)


@pytest.mark.parametrize("url", ["https://ada:secret@lms/", "mysql://ada:secret@db", "secret"])
def test_anything_else_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match=r"moodle\.database_url must be") as error:
        parse(url)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    "other",
    [
        r'{"idnumber":"\u00e9\/1","status":"1","timeend":5}',
        'a:3:{s:8:"idnumber";s:4:"é/1";s:6:"status";s:1:"1";s:7:"timeend";i:5;}',
    ],
)
def test_an_events_details_are_read_from_json_and_from_phps_own_format(other):
    assert log.text_in(other, "idnumber") == "é/1"
    assert [log.number_in(other, name) for name in ("status", "timeend", "absent")] == [1, 5, 0]
