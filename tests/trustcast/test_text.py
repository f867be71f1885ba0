import pytest

from tests.support.reading import course_file, read, write
from trustcast import text
from trustcast.errors import InputError

ROSTER = "type;course;year;time;learner;name\nenrolment;physics;2026;2026-09-07;7;{}\n"


def name_read(folder, name, saved_as, **options):
    path = write(folder / "e.csv", ROSTER.format(name).encode(saved_as))
    return read(path, **options).of("enrolment", "name")


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("stated", [None, "cp1254"])
def test_unicode_is_read_as_itself_whatever_the_setting(tmp_path, caplog, saved_as, stated):
    assert name_read(tmp_path, "Łukasz", saved_as, encoding=stated) == ["Łukasz"]
    assert not caplog.messages


@pytest.mark.parametrize("name", ["Hélène Lefèvre", "Zoé", "Benoît Cœur", "José Muñoz"])
def test_a_western_spreadsheet_reads_with_no_setting(tmp_path, name):
    assert name_read(tmp_path, name, "cp1252") == [name]


@pytest.mark.parametrize(
    ("name", "saved_as", "shown"), [("Łukasz", "cp1250", "£ukasz"), ("Ayşe", "cp1254", "Ayþe")]
)
def test_other_text_names_the_encoding_a_word_and_the_setting(
    tmp_path, caplog, name, saved_as, shown
):
    name_read(tmp_path, name, saved_as)
    (message,) = caplog.messages
    assert all(each in message for each in ("e.csv", "cp1252", repr(shown), "`encoding`"))
    caplog.clear()
    assert name_read(tmp_path, name, saved_as, encoding=saved_as) == [name]
    assert not caplog.messages


def test_bytes_that_the_encoding_lacks_name_the_setting(tmp_path):
    with pytest.raises(InputError, match=r"e\.csv is not cp1252 throughout.*`encoding`"):
        name_read(tmp_path, "Šťastný", "cp1250")


@pytest.mark.parametrize("saved_as", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_course_file_and_the_settings_are_decoded_in_the_same_way(tmp_path, caplog, saved_as):
    path = course_file(tmp_path)
    content = path.read_text().replace("physics", "génie")
    write(path, content.encode(saved_as))
    assert text.read(path) == content
    assert "génie" not in caplog.text  # it could have been a password
    assert read(path).of("course", "course") == ["génie"]
