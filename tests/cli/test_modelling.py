"""`nearkin evaluate`, `fit` and `predict`, as a user runs them."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

from nearkin.cli.app import main

IRIS = Path(__file__).parents[2] / "examples" / "iris.csv"
SHOPS = """\
code,country,size,kind
007,NA,1.0,01
008,NA,1.5,01
009,ZA,8.0,02
010,ZA,9.5,02
011,NA,?,01
012,ZA,9.0,02
"""


@pytest.fixture
def nearkin(capsys, monkeypatch, tmp_path):
    """Run the command in a scratch folder. Return its output, or its message if it must fail."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["nearkin", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        assert stopped.value.code == status, err
        return err if status else out

    return run


@pytest.fixture
def shops(nearkin):
    Path("shops.csv").write_text(SHOPS)
    nearkin("fit", "shops.csv", "-o", "model", "-k", 2, "--weights", "uniform", "--scale", "none")
    return "model"


def test_the_report_and_the_json_agree(nearkin):
    text, data = nearkin("evaluate", IRIS), json.loads(nearkin("evaluate", IRIS, "--json"))
    assert (data["task"], data["train_rows"], data["test_rows"]) == ("classification", 105, 45)
    assert data["baseline"] == pytest.approx(1 / 3)
    assert np.trace(data["confusion"]) / 45 == data["score"] > 0.9
    lines = [line.split() for line in text.splitlines()]
    assert ["accuracy", f"{data['score']:.4f}", "0.3333"] in lines
    assert ["virginica", *map(str, data["confusion"][2])] in lines
    assert f"K = {data['k']}," in text
    assert "K from {} to {}".format(*data["curve"]["plateau"]) in text


def test_ties_first_reproduces_scikit_learn_on_headerless_pixels(nearkin):
    pixels, digits = load_digits(return_X_y=True)
    table = np.column_stack([digits, pixels + np.random.default_rng(0).random(pixels.shape)])
    np.savetxt("train.csv", table[:300], delimiter=",", fmt="%.17g")
    np.savetxt("test.csv", table[300:600], delimiter=",", fmt="%.17g")
    options = ["--target", "first", "--scale", "none", "--ties", "first", "-k", 10, "--json"]
    data = json.loads(nearkin("evaluate", "train.csv", "test.csv", *options))
    peer = KNeighborsClassifier(10).fit(table[:300, 1:], digits[:300])
    assert data["score"] == peer.score(table[300:600, 1:], digits[300:600])


@pytest.mark.parametrize("target", ["species", "petal_width"])
def test_plot_writes_a_picture(nearkin, target):
    report = nearkin("evaluate", IRIS, "--target", target, "--plot", "scores.png")
    assert ("RMSE" in report) == (target == "petal_width")
    assert Path("scores.png").read_bytes().startswith(b"\x89PNG")


def test_an_undefined_score_is_null(nearkin):
    Path("train.csv").write_text("x,y\n1,0.5\n2,0.7\n4,0.9\n")
    Path("test.csv").write_text("x,y\n3,0.8\n")
    assert json.loads(nearkin("evaluate", "train.csv", "test.csv", "--json"))["score"] is None


def test_many_classes_are_summarised(nearkin):
    rows = (f"{n % 40 + n / 300},c{n % 40}" for n in range(200))
    Path("many.csv").write_text("\n".join(["x,y", *rows]))
    report = nearkin("evaluate", "many.csv")
    assert "The weakest of 40 classes" in report
    assert len(report.splitlines()) < 45


def test_labels_cannot_drive_the_terminal(nearkin):
    rows = (f"{n}.5,{'[bold]a' if n < 5 else chr(27) + '[2Jb'}" for n in range(10))
    Path("odd.csv").write_text("\n".join(["x,y", *rows]))
    report = nearkin("evaluate", "odd.csv")
    assert "\x1b" not in report
    assert "[bold]a" in report


def test_predict_keeps_cells_and_labels_as_typed(nearkin, shops):
    Path("new.csv").write_text("size,note,country,code\n1.20,=1+1,NA,0042\n9,+44 20,ZA,0043\n")
    assert list(csv.reader(io.StringIO(nearkin("predict", shops, "new.csv")))) == [
        ["size", "note", "country", "code", "prediction", "confidence"],
        ["1.20", "'=1+1", "NA", "0042", "01", "1.0"],
        ["9", "+44 20", "ZA", "0043", "02", "1.0"],
    ]
    lines = nearkin("predict", shops, "new.csv", "--json").splitlines()
    assert [json.loads(line)["prediction"] for line in lines] == ["01", "02"]


def test_a_long_file_is_predicted_and_explained_across_batches(nearkin, shops):
    rows = 60_000
    lines = (f"{1 + n % 2 * 8},{'ZA' if n % 2 else 'NA'},{'x' * 300}" for n in range(rows))
    Path("new.csv").write_text("\n".join(["size,country,padding", *lines]))
    nearkin("predict", shops, "new.csv", "-o", "out.csv")
    with Path("out.csv").open() as file:
        assert [row["prediction"] for row in csv.DictReader(file)] == ["01", "02"] * (rows // 2)
    why = json.loads(nearkin("predict", shops, "new.csv", "--explain", rows, "--json"))
    assert why["cells"] == {"country": "ZA", "size": 9}
    assert [(each["row"], each["distance"]) for each in why["neighbours"]] == [(6, 0), (4, 0.5)]


def test_explain_prints_the_neighbours_as_they_were_typed(nearkin, shops):
    lines = [
        line.split() for line in nearkin("predict", shops, "shops.csv", "--explain", 4).splitlines()
    ]
    assert ["training", "row", "6", "0.5", "50.0%", "02", "9", "ZA"] in lines
    assert ["share", "of", "distance", "100.0%", "0.0%"] in lines


def test_the_model_remembers_what_marked_a_gap(nearkin):
    Path("t.csv").write_text("x,y\n-5,low\n10,mid\n11,mid\n50,high\n-999,mid\n")
    nearkin("fit", "t.csv", "-o", "model", "-k", 1, "--missing", "-999")
    assert nearkin("predict", "model", "t.csv").splitlines()[-1] == "-999,mid,mid,1.0"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate absent.csv", "absent.csv"),
        ("evaluate shops.csv --target knid", "did you mean 'kind'"),
        ("evaluate shops.csv -k 50", "only 4 training rows"),
        ("evaluate shops.csv --plot scores.txt", "PNG"),
        ("evaluate shops.csv stray.csv", "lacks column 'kind'"),
        ("fit shops.csv -o shops.csv", "also an input"),
        ("predict model shops.csv -o model", "also an input"),
        ("predict shops.csv shops.csv", "not a file saved by nearkin"),
        ("predict model stray.csv -o out.csv", "line 3, column 'size'"),
        ("predict model shops.csv --explain 7", "there is no row 7"),
        ("predict model shops.csv --explain 1 -o out.csv", "cannot be used with -o"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(nearkin, shops, arguments, message):
    Path("stray.csv").write_text("country,size\nNA,1\nZA,big\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    error = nearkin(*arguments.split(), status=2)
    assert message.lower() in error.splitlines()[-1].lower()
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_commands_load_only_what_they_need():
    code = (
        "import atexit, sys; from nearkin.cli.app import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )

    def modules(*arguments, **options):
        command = [sys.executable, "-c", code, *arguments]
        return set(
            subprocess.run(command, capture_output=True, check=True, **options).stderr.split()
        )

    assert not modules("--help") & {b"numpy", b"polars"}
    loaded = modules("evaluate", "-", input=IRIS.read_bytes())
    assert b"polars" in loaded
    assert not loaded & {b"sklearn", b"matplotlib", b"pandas"}


def test_json_lines_are_utf8_in_any_locale(nearkin, monkeypatch):
    Path("towns.csv").write_text("town,x,y\nZürich,1.5,a\nOslo,9.5,b\n", encoding="utf-8")
    nearkin("fit", "towns.csv", "-o", "model")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "ascii"))
    nearkin("predict", "model", "towns.csv", "--json")
    assert json.loads(written.getvalue().splitlines()[0])["town"] == "Zürich"


def test_a_closed_standard_input_is_empty(nearkin, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    assert "standard input is empty" in nearkin("evaluate", "-", status=2)
    sys.stdin.close()
