"""``nearkin join``, from files to a file."""

import pytest

from nearkin.cli.app import main
from nearkin.tables.formats import stream

HOMES = "zip;land;x;y\n00123;NA;0,50;0\n=A1;ZA;9,0;0\n7;ZA;;0\n8;BW;99;0\n"
SHOPS = "shop\tland\teast\tnorth\n+1 555 0100\tZA\t2.00\t0\n@b\tNA\t3\t0\nc\tNA\t?\t0\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "homes.csv").write_text(HOMES)
    (tmp_path / "shops.tsv").write_text(SHOPS)

    def run(options):
        files = "nearkin join homes.csv shops.tsv --on x=east,y=north"
        monkeypatch.setattr("sys.argv", f"{files} {options}".split())
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or 0, *capsys.readouterr()

    return run


@pytest.mark.parametrize("chunk", [16, stream.CHUNK_BYTES])
def test_cells_stay_as_typed_and_gaps_are_counted(run, chunk, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", chunk)
    status, out, err = run("--within 10")
    assert status == 0
    assert out.splitlines() == [
        "zip;land;x;y;shop;land_right;east;north;distance",
        "00123;NA;0,50;0;+1 555 0100;ZA;2.00;0;1,5",
        "'=A1;ZA;9,0;0;'@b;NA;3;0;6,0",
        "7;ZA;;0;;;;;",
        "8;BW;99;0;;;;;",
    ]
    assert "Matched 2 of 4 rows" in err
    assert "empty for a missing coordinate: 1 row." in err
    assert "want of a match: 1 row." in err
    assert "shops.tsv for a missing coordinate: 1 row." in err


@pytest.mark.parametrize(
    ("option", "distances"),
    [("--same", ["2,5", "7,0", "", ""]), ("--different", ["1,5", "6,0", "", "96,0"])],
)
def test_labels(run, tmp_path, option, distances):
    assert run(f"{option} land -o out.csv")[:2] == (0, "")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert [line.split(";")[-1] for line in lines[1:]] == distances


def test_an_input_is_never_replaced(run, tmp_path):
    status, _, err = run("-o ./shops.tsv")
    assert status == 2 and "also an input" in err
    assert (tmp_path / "shops.tsv").read_text() == SHOPS


def test_a_bad_row_leaves_no_output(run, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 16)
    (tmp_path / "homes.csv").write_text(HOMES + "9;BW;far;0\n")
    status, _, err = run("-o out.csv")
    assert status == 2 and "homes.csv, line 6, column 'x': 'far'" in err
    assert len(list(tmp_path.iterdir())) == 2
