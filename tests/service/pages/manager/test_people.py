import pytest

from tests.support import page_school

NEW = {"email": "New@staff.example", "role": "teacher"}


@pytest.fixture
def school(tmp_path_factory):
    return page_school.opened(tmp_path_factory)


def test_a_group_that_is_given_or_taken_back_counts_at_once(school):
    administrator, grant = school.visit("administrator"), {"course": school.name.course}
    administrator.send_form("/people/add", **NEW, **grant, group="group-3", name="<i>New</i>")
    teacher = school.visit("new")
    assert school.learners("group-3")[0].learner in teacher.get(school.link("learners")).text
    assert "&lt;i&gt;New" in administrator.get("/people").text

    administrator.send_form("/people/remove", email="new@staff.example", **grant, group="group-3")
    assert teacher.get(school.link("learners")).status_code == 403
    administrator.send_form("/people/remove", email="new@staff.example")
    assert teacher.get("/").status_code == 303


def test_a_forgotten_group_does_not_open_the_whole_course(school):
    added = school.visit("administrator").send_form("/people/add", **NEW, course=school.name.course)
    assert added.status_code == 400 and "every group" in added.text


def test_administrators_cannot_lock_themselves_out(school):
    client, own = school.visit("administrator"), "administrator@staff.example"
    assert client.send_form("/people/remove", email=own).status_code == 400
    assert client.send_form("/people/add", email=own, role="teacher").status_code == 400
    assert client.get("/people").status_code == 200
