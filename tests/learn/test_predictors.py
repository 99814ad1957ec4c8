from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nearkin.index import MISSING
from nearkin.learn import WEIGHTINGS, Classifier, Pool, Regressor, average, encode_labels, vote

seeded = settings(derandomize=True, max_examples=40, deadline=None)
seeds = st.integers(0, 2**32)
tie_rules = st.sampled_from(["first", "share"])


def tied_table(seed):
    """Few distinct coordinates, so that duplicates and ties abound."""
    rng = np.random.default_rng(seed)
    rows, side = rng.integers(8, 40), rng.integers(1, 9)
    points = rng.integers(0, side, (rows, 2)) + 0.5
    queries = rng.integers(-1, side + 1, (6, 2)) + 0.5
    return points, rng.integers(0, 4, rows), rng.normal(size=rows), queries


def places_and_weights(points, query, k, ties, weighting):
    """Each row's distance, portion of a place and weight, from the definition."""
    distances = np.sqrt(((points - query) ** 2).sum(axis=1))
    nearest = np.argsort(distances, kind="stable")[:k]
    places = np.full(len(points), Fraction(0))
    places[nearest] = Fraction(1)
    if ties == "share":
        tied = distances == distances[nearest[-1]]
        places[tied] = places[tied].sum() / int(tied.sum())
    places = places.astype(float)
    if weighting == "uniform":
        return distances, places, places
    return distances, places, places * (distances == 0 if distances.min() == 0 else 1 / distances)


@seeded
@given(seeds, tie_rules, st.integers(1, 7), st.sampled_from(WEIGHTINGS), st.booleans())
def test_votes_follow_the_definition(seed, ties, k, weighting, balanced):
    points, codes, _, queries = tied_table(seed)
    sizes = np.bincount(codes, minlength=4)
    classifier = Classifier(Pool(points, ties), codes, 4, "balanced" if balanced else None)
    winners, probabilities = classifier.vote(queries, k, weighting)
    assert_array_equal(classifier.predict(queries, k, weighting), winners)
    assert_array_equal(probabilities.argmax(axis=1), winners)
    for query, winner, found in zip(queries, winners, probabilities, strict=True):
        distances, places, weights = places_and_weights(points, query, k, ties, weighting)
        weights = weights / sizes[codes] if balanced else weights
        votes = np.bincount(codes, weights, 4) / weights.sum()
        assert_allclose(found, votes)

        def rank(code, distances=distances, places=places):
            voters = (codes == code) & (places > 0)
            mean = np.average(distances[voters], weights=places[voters])
            return round(mean, 9), -sizes[code], distances[voters].min(), code

        level = np.flatnonzero(np.isclose(votes, votes.max()))
        assert winner == (min(level, key=rank) if ties == "share" else level[found[level].argmax()])
        rows, _, shares = classifier.explain(query, k, weighting)
        assert_array_equal(np.sort(rows), np.flatnonzero(places))
        assert_allclose(shares, weights[rows] / weights.sum())


@seeded
@given(seeds, tie_rules, st.integers(1, 7), st.sampled_from(WEIGHTINGS))
def test_means_and_spreads_follow_the_definition(seed, ties, k, weighting):
    points, _, values, queries = tied_table(seed)
    means, spreads = Regressor(Pool(points, ties), values).average(queries, k, weighting)
    for query, mean, spread in zip(queries, means, spreads, strict=True):
        *_, weights = places_and_weights(points, query, k, ties, weighting)
        assert mean == pytest.approx(np.average(values, weights=weights))
        assert spread**2 == pytest.approx(np.average((values - mean) ** 2, weights=weights))


@seeded
@given(seeds, tie_rules)
def test_leave_one_out_equals_refitting_without_the_row(seed, ties):
    points, codes, values, _ = tied_table(seed)
    values[0] = 1e20
    ks, pool = [1, 2, 5, 7], Pool(points, ties)
    winners = Classifier(pool, codes, 4, "balanced").sweep(None, ks)
    means = Regressor(pool, values).sweep(None, ks, rows=range(4))
    for row in range(4):
        rest = np.arange(len(points)) != row
        pool = Pool(points[rest], ties)
        classifier = Classifier(pool, codes[rest], 4, "balanced")
        regressor = Regressor(pool, values[rest])
        for (i, j), winner in np.ndenumerate(winners[row]):
            assert winner == classifier.predict(points[row], ks[j], WEIGHTINGS[i])
            assert_allclose(means[row, i, j], regressor.predict(points[row], ks[j], WEIGHTINGS[i]))


@seeded
@given(seeds)
def test_shuffling_rows_changes_no_bit(seed):
    points, codes, values, queries = tied_table(seed)

    def answers(order):
        pool, back = Pool(points[order]), np.argsort(order)
        classifier, regressor = Classifier(pool, codes[order], 4), Regressor(pool, values[order])
        return (
            *classifier.vote(queries, 6, "distance"),
            *regressor.average(queries, 6, "distance"),
            regressor.predict(queries, 6, lambda table: np.ones_like(table).cumsum(axis=1)),
            classifier.sweep(None, range(1, 7))[back],
            regressor.sweep(None, range(1, 7))[back],
        )

    shuffled = np.random.default_rng(seed).permutation(len(points))
    for first, second in zip(answers(np.arange(len(points))), answers(shuffled), strict=True):
        assert_array_equal(first, second)


@pytest.mark.parametrize("ties", ["first", "share"])
def test_batch_size_changes_nothing(ties, monkeypatch):
    points, codes, *_ = tied_table(3)
    classifier = Classifier(Pool(points, ties), codes)
    whole = classifier.sweep(None, [1, 3]), classifier.sweep(points + 0.5, [1, 3])
    monkeypatch.setattr("nearkin.learn.pool.BATCH_ENTRIES", 16)
    monkeypatch.setattr("nearkin.learn.pool.TRIAL_QUERIES", 1)
    assert_array_equal(classifier.sweep(None, [1, 3]), whole[0])
    assert_array_equal(classifier.sweep(points + 0.5, [1, 3]), whole[1])


def test_duplicates_are_one_entry():
    pool = Pool(np.repeat([[0.5, 0.5], [1.5, 0.5]], 5000, axis=0))
    assert sum(len(found.indices) for _, found in pool.neighbours(None, 5)) == 10_000


@pytest.mark.parametrize("query", [0.0, 399.0])
def test_shared_ties_reach_the_kth_row_however_the_groups_are_sized(query):
    values = np.repeat(np.arange(400.0), np.where(np.arange(400) < 100, 200, 1))
    nearest = values[np.argsort(abs(values - query))[:250]]
    predicted = Regressor(Pool(values[:, None]), values).predict([[query]], 250)
    assert_allclose(predicted, nearest.mean())


def test_a_weight_function_sees_k_distances_and_shells_share_its_weights():
    regressor = Regressor(Pool([[1.5], [-1.5], [2.5], [-2.5]]), [0.0, 8.0, 16.0, 32.0])
    by_rank = regressor.predict([[0.0]], 3, lambda table: np.array([[4.0, 2.0, 2.0]]))
    assert by_rank == (3 * 0 + 3 * 8 + 1 * 16 + 1 * 32) / 8


def test_missing_slots_are_skipped():
    distances, indices = [[1.0, np.inf], [np.inf, np.inf]], [[1, MISSING], [MISSING, MISSING]]
    winners, probabilities = vote(distances, indices, [0, 1])
    assert winners.tolist() == [1, -1]
    assert probabilities.tolist() == [[0, 1], [0, 0]]
    assert_array_equal(average(distances, indices, [3.0, 4.0])[0], [4.0, np.nan])


def test_tiny_distances_do_not_overflow_the_weights():
    means, _ = average([[1e-320, 3e-320]], [[0, 1]], [0.0, 4.0], weights="distance")
    assert means == pytest.approx([1.0])


@pytest.mark.parametrize(
    "labels",
    [
        np.array([3, 0, 3], np.uint8),
        np.array([5, -1, 2**40]),
        np.array([True, False]),
        np.array([0.5, -2.0, 0.5]),
        np.array(["b", "a", "b"]),
        np.array(["b", "a", "b"], object),
    ],
)
def test_labels_are_numbered_in_sorted_order(labels):
    classes, codes = encode_labels(labels)
    assert classes.dtype == labels.dtype
    assert classes.tolist() == sorted(set(labels.tolist()))
    assert_array_equal(classes[codes], labels)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda pool: encode_labels([1.0, np.nan]), "row 1 is missing"),
        (lambda pool: encode_labels(np.array(["a", None], object)), "none missing"),
        (lambda pool: Pool([[0.5], [0.5], [np.nan]]), "row 2"),
        (lambda pool: Pool([[0.5]], ties="last"), "ties must be"),
        (lambda pool: Classifier(pool, [0]), "one target each"),
        (lambda pool: Classifier(pool, [0, 2], 2), "beyond the 2 classes"),
        (lambda pool: Classifier(pool, [0, 1], 2, [1, 0]), "positive number"),
        (lambda pool: Regressor(pool, [0, np.inf]), "row 1"),
        (lambda pool: Regressor(pool, [0, 1]).sweep(None, [2]), "from 1 to 1"),
        (lambda pool: Regressor(pool, [0, 1]).sweep([[0.5]], [2, 1]), "ascending"),
        (lambda pool: Regressor(pool, [0, 1]).predict([[0.5]], 1, "near"), "weights must be"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(Pool([[0.5], [1.5]]))
