import pytest
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from nearkin import neighbors

ESTIMATORS = [
    neighbors.NearestNeighbors(),
    neighbors.KNeighborsClassifier(),
    neighbors.KNeighborsClassifier(ties="share"),
    neighbors.KNeighborsRegressor(),
    neighbors.RadiusNeighborsClassifier(),
    neighbors.RadiusNeighborsRegressor(),
    neighbors.KNeighborsTransformer(),
    neighbors.RadiusNeighborsTransformer(),
    neighbors.LocalOutlierFactor(),
    neighbors.LocalOutlierFactor(novelty=True),
    neighbors.KNeighborsClassifierCV(range(1, 6)),
    neighbors.KNeighborsRegressorCV(range(1, 6)),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learns_checks_pass(estimator):
    results = check_estimator(estimator, on_fail=None)
    failed = {r["check_name"]: repr(r["exception"]) for r in results if r["status"] == "failed"}
    assert not failed
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
