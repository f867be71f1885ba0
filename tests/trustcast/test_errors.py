from trustcast import errors


def test_another_library_s_error_is_described_without_its_data():
    try:
        {}["a learner's name"]
    except KeyError as error:
        described = errors.describe(error)
    assert described.startswith("KeyError at test_errors.py:")
    assert "learner" not in described
