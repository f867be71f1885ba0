import pytest

from jobs.notifications.alert_mail import compose
from jobs.notifications.notify import MailConfig
from trustcast.events.batch import YearId
from trustcast.results import Alert
from trustcast.results.notices import CourseNotice

PHYSICS = YearId("physics", "2026")
LEVELS = {"judged_week": 12, "expected": 0.52, "observed": 0.31, "bound": 0.48}
MARKS = {"since_week": 13, "observed": 0.13, "expected": 0.65, "scale": 20}


def drop(scope="high_risk"):
    facts = LEVELS | {"reason": "revised", "cause": "low_marks"}
    return Alert(14, "trust_drop", scope, "firing", "", facts)


def gap(title="Test 4"):
    facts = MARKS | {"reason": "low_marks", "assessments": [title]}
    return Alert(14, "data_gap", "marks", "firing", "", facts)


BACK = Alert(14, "data_gap", "activity", "resolved", "", {"reason": "resumed", "since_week": 9})


def mail(*alerts, name=PHYSICS, templates=None, language="en"):
    notices = [CourseNotice(name, 14, alert) for alert in alerts]
    return compose(notices, language, MailConfig("https://t.example/", templates))


def test_one_mail_tells_what_fell_the_cause_once_and_what_resolved():
    subject, *bodies, _ = mail(gap(), drop(), drop("medium_risk"), BACK)
    assert subject == (
        "[Trustcast] Alert – physics 2026, week 14 – Trust in “high risk” has dropped (and 3 more)"
    )
    for body in bodies:
        assert "“medium risk” for week 12 fell from 52% to 31%" in body
        assert "average 2.6 out of 20" in body
        assert body.count("wrong scale") == body.count("What to check") == 1
        assert "Activity is arriving again" in body
        assert "https://t.example/courses/physics/2026" in body


def test_a_recovery_says_so_and_urges_no_caution():
    subject, text, *_ = mail(BACK)
    assert subject.startswith("[Trustcast] Resolved")
    assert "caution" not in text


def test_a_french_mail_is_french_throughout():
    subject, text, html, _ = mail(drop(), gap(), language="fr")
    assert "Alerte – physics 2026, semaine 14" in subject
    assert "est passé de 52 % à 31 %" in " ".join(text.split())
    assert '<html lang="fr">' in html
    assert " the " not in text + html


def test_users_text_stays_text():
    name = YearId('<b>"x"</b>\r\nBcc: a@b.example {{ 7 * 7 }}', "2026/27")
    subject, text, html, _ = mail(drop("<i>{bound}"), gap("<script>"), name=name)
    assert len(subject.splitlines()) == 1
    assert "{{ 7 * 7 }}" in subject
    assert "<i>{bound}" in text
    assert not any(tag in html for tag in ("<b>", "<i>", "<script>"))
    assert "/courses/%3Cb%3E%22x%22%3C%2Fb%3E%0D%0ABcc" in html
    assert "/2026%2F27" in html


def test_a_school_replaces_one_template_for_one_language_and_keeps_the_rest(tmp_path):
    (tmp_path / "alert.fr.html").write_text("<p>{{ course }}: {{ firing[0].facts.observed }}</p>")
    name = YearId("a&b", "2026")
    french = mail(drop(), name=name, templates=tmp_path, language="fr")
    assert french.html == "<p>a&amp;b: 0.31</p>"
    assert french.text == mail(drop(), name=name, language="fr").text
    assert mail(drop(), templates=tmp_path) == mail(drop())


@pytest.mark.parametrize("faulty", ["{% if %}", "{{ pupil }}", "{{ week / 0 }}"])
def test_a_faulty_template_does_not_lose_the_alert(tmp_path, faulty, caplog):
    (tmp_path / "alert.txt").write_text(faulty)
    assert mail(drop(), templates=tmp_path) == mail(drop())
    assert "alert.txt" in caplog.text


@pytest.mark.parametrize("saved_as", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_template_is_read_as_an_editor_saved_it(tmp_path, saved_as):
    (tmp_path / "alert.html").write_text("<p>Fiabilité</p>", saved_as)
    assert mail(drop(), templates=tmp_path).html == "<p>Fiabilité</p>"
