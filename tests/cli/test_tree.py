import json
import sys

import pytest

from nearkin.cli.app import main

SIX = "2,3 5,4 9,6 4,7 8,1 7,2"


@pytest.fixture
def tree(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "towns.csv").write_text("name,east,north,size\nA,2,3,10\nB,5,4,\nC,9,6,30\n")

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["nearkin", "tree", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        output = capsys.readouterr()
        assert stop.value.code == status, output.err
        return output

    return run


def test_tells_the_tree_and_the_search(tree):
    out = tree(SIX, "--query", "2.1,3.1").out
    assert out.startswith("A kd-tree of 6 points in 2 dimensions:\n(7, 2)  splits at x = 7\n")
    assert "Prune at y = 4: the gap of 0.9 is more than the radius of 0.141. Skip 1 point." in out
    assert out.endswith("Nearest:\n  (2, 3) at 0.141, index 0\nComputed 3 of 6 distances.\n")


def test_quotes_are_optional(tree):
    assert tree(*SIX.split()).out == tree(SIX).out


def test_points_and_queries_may_be_negative(tree):
    out = tree("-1,2 3,4", "-.5e1,-6", "--query", "-4,-6", "--json").out
    assert json.loads(out)["search"]["points"] == [[-5, -6]]


def test_options_reach_the_tree(tree):
    options = ["--query", "1,1", "-k", "2", "--metric", "minkowski", "-p", "3", "--json"]
    result = json.loads(tree("5,1 4,4", "--axis", "variance", *options).out)
    assert result["tree"]["axis"] == 1
    assert result["search"]["points"] == [[4, 4], [5, 1]]


def test_a_table_lends_its_column_names(tree):
    assert "(5, 4)  splits at east = 5" in tree("towns.csv", "--columns", "east,north").out


def test_text_columns_are_left_out_aloud_and_names_cannot_steer_the_terminal(tree, tmp_path):
    (tmp_path / "1,2").write_text("label,red\x1b[31m\na,1\nb,2\n")
    output = tree("1,2")
    assert "Left out, as not numeric: label" in output.err
    assert r"splits at red\x1b[31m = 2" in output.out


def test_long_output_is_shortened_unless_all_is_asked_for(tree):
    short = tree("--random", "500", "--query", "1,2,3", "-k", "99")
    assert "500 points in 3 dimensions" in short.out and "more steps" in short.out
    assert "--all" in short.err
    assert len(tree("--random", "500", "--all").out.splitlines()) == 501


def test_draws_any_dimension(tree, tmp_path):
    assert "only in 2-D" in tree("1,2,3 4,5,6", "--plot", "tree.svg").err
    assert "<svg" in (tmp_path / "tree.svg").read_text("utf-8")
    tree("1", "--query", "2", "--plot", "search.html")
    assert "Reach (1), a leaf." in (tmp_path / "search.html").read_text("utf-8")


def test_a_picture_never_replaces_the_input(tree, tmp_path):
    (tmp_path / "points.svg").write_text("x,y\n1,2\n")
    assert "also an input" in tree("points.svg", "--plot", "points.svg", status=2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either POINTS"),
        ([SIX, "--random", "3"], "either POINTS"),
        ([SIX, "--qeury", "1,2"], "no option --qeury"),
        ([SIX, "-k", "2"], "needs a --query"),
        ([SIX, "--query", "1,2,3"], "2, not 3"),
        ([SIX, "--query", "1,2 3,4"], "one point"),
        ([SIX, "--query", "1,2", "-k", "7"], "from 1 to 6"),
        ([SIX, "--plot", "a.gif"], "add --query"),
        ([SIX, "--plot", "a.doc"], ".gif or .html"),
        ([SIX, "--columns", "x"], "table file"),
        (["2,3 5,four"], "'four' is not a number"),
        (["absent.csv"], "absent.csv"),
        (["towns.csv"], "line 3: column 'size' has no finite number"),
        (["towns.csv", "--columns", "name,east"], "'name' is not numeric"),
        (["--random", "1000000000000"], "at most"),
    ],
)
def test_a_mistake_gets_a_short_message(tree, arguments, message):
    output = tree(*arguments, status=2)
    assert message in output.err
    assert not output.out
