import io
import json

import pandas as pd
import pytest
from typer.testing import CliRunner

import service.cli.audit
import service.cli.replay  # noqa: F401
import trustcast
from service.cli.app import app
from tests.support.predictions import simulated
from trustcast.errors import InputError

FRAME = simulated(40, 2).round(6)


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def printed(path):
    return pd.read_csv(io.StringIO(run("audit", path, "--format", "csv").stdout))


def test_an_audit_of_our_own_predictions_gives_our_realised_view(shared, tmp_path):
    source = shared / "oulad" / "oulad-AAA.zip"
    run("replay", source, "--course", "AAA", "--year", "2014J", "--out", tmp_path)
    ours = pd.read_csv(tmp_path / "trust.csv").query("view == 'realised'").reset_index(drop=True)
    ours = ours.drop(columns="doubt")  # an audit has no alerts
    pd.testing.assert_frame_equal(printed(tmp_path / "predictions.csv"), ours, check_dtype=False)


def french(frame, path):
    text = frame.rename(columns={"predicted": " Predicted"}).to_csv(
        sep=";", decimal=",", index=False
    )
    path.write_bytes(f"Prévisions\r\n\r\n{text}\r\n;;;;;;\r\n".encode("cp1252"))


def percentages(frame, path):
    spelt = frame.filter(like="p_").map(lambda share: f"{100 * share:.4f}%")
    frame.assign(**spelt).to_csv(path, sep="\t", encoding="utf-8-sig")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("french.csv", french),
        ("percentages.txt", percentages),
        ("book.xlsx", lambda frame, path: frame.to_excel(path)),
        (
            "typed.parquet",
            lambda frame, path: frame.astype({"actual": "category"}).to_parquet(path),
        ),
    ],
)
def test_a_file_gives_the_same_figures_however_it_was_saved(name, save, tmp_path):
    save(FRAME, tmp_path / name)
    assert printed(tmp_path / name).level.tolist() == pytest.approx(
        trustcast.audit(FRAME).level.tolist()
    )


def test_a_fault_names_the_row_as_a_spreadsheet_numbers_it(tmp_path):
    french(
        FRAME.assign(p_success=FRAME.p_success.where(FRAME.index != 2, 0.9999)), tmp_path / "f.csv"
    )
    with pytest.raises(InputError, match=r"f\.csv, row 6: the probabilities sum to 1\."):
        printed(tmp_path / "f.csv")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("predicted,p_a,p_b\n", "no predictions"),
        ("predicted,actual\na,a\n", "each class needs a column"),
        ("predicted,p_a,p_a\na,1,0\n", "two columns named `p_a`"),
        ("guess,a,b\na,1,0\n", "columns such as predicted"),
    ],
)
def test_a_file_that_is_not_predictions_is_refused_by_name(text, cause, tmp_path):
    (tmp_path / "f.csv").write_text(text)
    with pytest.raises(InputError, match=rf"f\.csv.*{cause}"):
        printed(tmp_path / "f.csv")


def test_options_name_the_columns_and_the_others_are_listed(tmp_path):
    rows = (
        "Probability of leaving\n\nGuess,End,Risk,Town\nleft,left,80%,Metz\nstayed,left,0.1,Nancy\n"
    )
    (path := tmp_path / "f.csv").write_text(rows)
    names = ["--predicted", "guess", "--actual", "End", "--probability", "left=Risk"]
    done = run("audit", path, "--format", "json", *names)
    assert json.loads(done.stdout)[0]["accuracy"] == 0.5
    assert "not used: 'Town'." in done.stderr
    with pytest.raises(InputError, match=r"f\.csv: there is no column 'Wk'"):
        run("audit", path, *names, "--week", "Wk")


def test_a_file_with_scikit_learn_s_names_gives_a_report(tmp_path):
    (path := tmp_path / "f.csv").write_text("y_true,y_pred,y_pred_proba\n" + "1,1,.8\n1,0,.4\n" * 9)
    run("audit", path, "--out", tmp_path / "new")
    assert pd.read_csv(tmp_path / "new" / "trust.csv").accuracy[0] == 0.5


def test_the_assumption_is_stated_in_every_format_and_never_spoils_the_data(tmp_path):
    FRAME.drop(columns="actual").to_csv(path := tmp_path / "f.csv")
    table, data = run("audit", path), run("audit", path, "--format", "json")
    assert table.stdout.split()[:5] == ["week", "view", "scope", "n", "accuracy"]
    assert "assumes calibrated" in table.stdout
    assert "assumes calibrated" in data.stderr
    first = json.loads(data.stdout)[0]
    assert (first["course"], first["week"], first["view"], first["n"]) == (None, 1, "live", 40)


def test_out_writes_the_table_and_a_report_by_any_column(tmp_path):
    FRAME.assign(**{"Home Town": ["Metz", "Nancy"] * 40}).to_csv(path := tmp_path / "f.csv")
    run("audit", path, "--out", tmp_path / "new", "--by", "Home Town", "--at-risk", "medium_risk")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "new" / "trust.csv"), printed(path))
    report = (tmp_path / "new" / "report.html").read_text("utf-8")
    assert "<th>Nancy</th>" in report
    assert "Learners at medium risk missed" in report


def test_an_audit_does_not_overwrite_a_replays_files(tmp_path):
    FRAME.to_csv(path := tmp_path / "predictions.csv")
    (tmp_path / "alerts.csv").touch()
    (tmp_path / "trust.csv").write_text("kept")
    with pytest.raises(InputError, match="another folder"):
        run("audit", path, "--out", tmp_path)
    assert (tmp_path / "trust.csv").read_text() == "kept"


def test_a_class_name_can_neither_run_as_a_formula_nor_steer_the_terminal(tmp_path):
    simulated(10, 1, ("=1+1", "\x1b[2J")).to_csv(path := tmp_path / "f.csv")
    assert "'=1+1" in printed(path).scope.tolist()
    assert "\x1b" not in run("audit", path).stdout
