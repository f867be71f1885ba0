from service.presentation.templating import templates_in


def test_sentences_on_lines_of_their_own_keep_a_space_between_them(tmp_path):
    source = (
        "{% if true %}One has an alert.{% endif %}\n  {% if true %}Those come first.{% endif %}"
    )
    (tmp_path / "page.html").write_text(source)
    page = templates_in(tmp_path).get_template("page.html").render()
    assert " ".join(page.split()) == "One has an alert. Those come first."
