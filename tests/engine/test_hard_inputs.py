import numpy as np
import pytest

from nearkin import Index
from tests.hard_inputs import CASES
from tests.reference import all_distances, assert_same, nearest, within


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_both_algorithms_find_the_right_neighbours(case):
    if case.name == "int64_nanoseconds":
        with pytest.raises(ValueError, match=r"row 0, column 0.*[Ss]ubtract an origin"):
            Index(case.points)
        return
    answers = [
        Index(case.points, "minkowski", p=case.p, algorithm=algorithm).query(case.queries, case.k)
        for algorithm in ("kd_tree", "brute", "auto")
    ]
    some = slice(None, None, len(case.queries) // 10 + 1)
    expected = nearest(all_distances(case.points, case.queries[some], case.p), case.k)
    assert_same([each[some] for each in answers[0]], expected, 0 if case.p == 2 else 1e-13)
    assert_same(answers[1], answers[0])
    assert_same(answers[2], answers[0])


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
@pytest.mark.parametrize(
    "case",
    [c for c in CASES if c.name in ("lattice_ties", "few_distinct_values", "many_dimensions")],
    ids=lambda case: case.name,
)
def test_a_radius_includes_its_edge_and_no_more(case, algorithm):
    queries, index = case.queries[:12], Index(case.points, algorithm=algorithm)
    table = all_distances(case.points, queries)
    edge = nearest(table, case.k)[0][:, -1]
    for radius in edge, np.nextafter(edge, 0):
        assert_same(index.within(queries, radius), within(table, table <= radius[:, None]))
