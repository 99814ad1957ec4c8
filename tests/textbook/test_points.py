from math import isfinite

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin.textbook import parse_points
from nearkin.textbook.points import MAX_TYPED_CHARACTERS, looks_typed, parse_query, random_points

seeded = settings(max_examples=300, derandomize=True, deadline=None)
FORMS = [  # the whole, between points, a point, between coordinates
    ("{}", " ", "{}", ","),
    (" {} ", "  ", "{}", ", "),
    ("{};", "; ", "{}", " "),
    ("{}\r\n", "\r\n", "{}", "\t"),
    ("{}", "", "({})", ","),
    ("[{}]", ", ", "[{}]", ", "),
    ("[{}]", "\n ", "[ {} ]", " "),
    ("{{{}}}", ",", "({})", ","),
    ("{}", "\u3001", "\uff08{}\uff09", "\uff0c"),
]


@seeded
@given(st.data(), st.integers(1, 4), st.sampled_from(FORMS))
def test_every_form_gives_back_the_points(data, width, form):
    numbers = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-99, 99)
    points = data.draw(st.lists(st.tuples(*[numbers] * width), min_size=1, max_size=6))
    whole, between, one, comma = form
    typed = [one.format(comma.join(map(repr, point))) for point in points]
    if len(points) == 1 and comma == "\t":
        typed, points = typed * 2, points * 2  # one line alone lists points in one dimension
    text = whole.format(between.join(typed))
    assert looks_typed(text)
    assert parse_points(text) == points


@seeded
@given(st.text() | st.text("0123456789.,;e-+ \n()[]{}"))
def test_any_text_gives_points_or_a_short_message(text):
    try:
        points = parse_points(text)
    except ValueError as error:
        assert type(error) is ValueError and len(str(error)) < 500
        assert str(error).isprintable()
    else:
        assert len({len(point) for point in points}) == 1
        assert all(point and all(map(isfinite, point)) for point in points)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no points"),
        ("2,3 5", "point 1 has 2 and point 2 has 1"),
        ("2,3, 5,4", "one point or several"),
        ("2,5 3,5; 1,5 2,5", "'5 3' is not a number"),
        ("2,,3", "missing"),
        ("()", "missing"),
        ("(2,3) 5,4", "'5,4' is not inside"),
        ("(2,3", "not inside"),
        ("1+1,2", "not a number"),
        ("2\u00b2,3", "not a number"),
        ("1_0,2", "not a number"),
        ("nan,inf", "not a number"),
        ("1e999", "too large"),
        ("9007199254740993", "subtract an origin"),
        ("print('ran')", "'print' is not inside"),
    ],
)
def test_a_mistake_is_named(text, message, capsys):
    with pytest.raises(ValueError, match=message):
        parse_points(text)
    assert not capsys.readouterr().out


@pytest.mark.parametrize("piece", ["(", ")", "( ", " ", ",", "1", "1.", "(1", "(,"])
def test_long_runs_are_answered(piece):
    text = "(" + piece * (MAX_TYPED_CHARACTERS // 2 - 2) + "x"
    for attempt in (text, text[1:]):
        with pytest.raises(ValueError, match="type points as"):
            parse_points(attempt)


def test_text_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="use a file"):
        parse_points("1 " * MAX_TYPED_CHARACTERS)


@pytest.mark.parametrize("text", ["2,-3", "2 -3", "(2, -3)", "[2 \u22123]"])
def test_a_query_is_one_point(text):
    assert parse_query(text) == (2, -3)


@pytest.mark.parametrize("name", ["points.csv", "2024.csv", "(1).xlsx", "2024/points", "data", "-"])
def test_a_file_name_is_not_taken_for_points(name):
    assert not looks_typed(name)


def test_random_points_follow_the_seed():
    first, again, other = (random_points(9, 3, seed).tolist() for seed in (1, 1, 2))
    assert first == again != other
    with pytest.raises(ValueError, match="at most"):
        random_points(10**15, 2, seed=0)
