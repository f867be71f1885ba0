import html
import json
import re

import pytest

from tests.support import page_school
from trustcast.store.auth import users

NEW = "new@staff.example"


@pytest.fixture
def school(tmp_path_factory):
    return page_school.opened(tmp_path_factory)


def staff(school):
    with school.context.store.read() as db:
        return {user.email: user for user in users.listed(db)}


def group(school, name):
    return json.dumps([school.name.course, "", name])


def test_a_group_that_is_given_or_taken_back_counts_at_once(school):
    administrator = school.visit("administrator")
    administrator.send_form("/people/add", email=NEW.title(), role="teacher", name="<i>New</i>")
    administrator.send_form("/people/give", email=NEW, group=group(school, "group-3"))
    teacher = school.visit("new")
    assert school.learners("group-3")[0].learner in teacher.get(school.link("learners")).text
    assert "&lt;i&gt;New" in administrator.get("/people").text

    grant = {"course": school.name.course, "group": "group-3"}
    for fields, page, status in [(grant, school.link("learners"), 403), ({}, "/", 303)]:
        for _ in range(2):  # the second time from a tab that was left open
            removed = administrator.send_form("/people/remove", email=NEW, confirm="yes", **fields)
            assert removed.headers["location"] == "/people"
        assert teacher.get(page).status_code == status


@pytest.mark.parametrize("role", ["manager", "administrator"])
def test_a_role_stays_when_its_holder_is_given_a_group_or_added_again(school, role):
    client, email = school.visit("administrator"), f"{role}@staff.example"
    client.send_form("/people/give", email=email, group=group(school, "group-3"))
    assert (
        "already has the role" in client.send_form("/people/add", email=email, role="teacher").text
    )
    assert staff(school)[email].role == role and len(staff(school)[email].grants) == 1


@pytest.mark.parametrize("unlisted", ["group-33", None])
def test_only_a_group_in_the_list_can_be_given(school, unlisted):
    client, before = school.visit("administrator"), staff(school)
    assert f'value="{group(school, "group-3")}"' in html.unescape(client.get("/people").text)
    chosen = group(school, unlisted) if unlisted else ""
    given = client.send_form("/people/give", email="teacher@staff.example", group=chosen)
    assert given.status_code == 400 and staff(school) == before


@pytest.mark.parametrize("action", ["remove", "role"])
def test_no_access_is_taken_away_unconfirmed_or_from_oneself(school, action):
    client, before = school.visit("administrator"), staff(school)
    own = {"email": "administrator@staff.example", "confirm": "yes"}
    for fields in (own, {"email": "manager@staff.example"}):
        assert client.send_form(f"/people/{action}", role="teacher", **fields).status_code == 400
    assert staff(school) == before


def test_a_large_staff_is_paged_and_searched(school):
    with school.context.store.write() as db:
        for number in range(60):
            users.add(db, users.User(f"t{number:02}@staff.example", f"Zoë {number:02}", "teacher"))
    client = school.visit("administrator")

    def listed(**query):
        return re.findall(r"Zoë (\d+)<small>", client.get("/people", params=query).text)

    assert len(listed()) < 50
    assert listed() + listed(page=2) == [f"{number:02}" for number in range(60)]
    assert listed(search="07 zoe") == ["07"]
    offer = html.escape(group(school, "group-3")).replace("&quot;", "&#34;")
    assert offer in client.get("/people", params={"course": school.name.course}).text
    assert offer not in client.get("/people", params={"course": "no such"}).text
