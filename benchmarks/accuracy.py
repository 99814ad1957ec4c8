"""Score `TableModel` and a tuned scikit-learn pipeline on the same splits of small real tables.

Run as ``python -m benchmarks.accuracy DATA``. The pipeline is handed the parsed table without its
identifier columns, as a careful user would do. Ten seeds take about ten minutes.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np

from benchmarks.workloads.tables import tuned_pipeline
from nearkin import TableModel, read_table

TARGETS = {
    "iris.csv": "last",
    "breast-cancer-wisconsin.data": "last",
    "ecoli.data": "last",
    "horse-colic.data": "24",
    "datingTestSet.txt": "last",
    "fruit_data_with_colors.txt": "fruit_label",
    "winequality-red.csv": "quality",
    "sao_paulo_traffic.csv": "last",
    "wisc_bc_data.csv": "diagnosis",
    "credit.csv": "default",
    "watermelon_3_utf8.csv": "last",
    "Raisin_Dataset.xlsx": "Class",
}


def both_scores(path: Path, target: str, seed: int) -> tuple[float, float]:
    """Return nearkin's and the pipeline's accuracy, or R², on the rows that nearkin holds out."""
    import pandas

    result = TableModel(seed=seed).evaluate(path, target)
    training = result.training
    table = pandas.DataFrame(read_table(path).to_dict(as_series=False))
    features, truth = table[training.columns], table[training.schema.target]
    train, test = training.rows, result.outcomes["row"].to_numpy()
    search = tuned_pipeline(features.iloc[train], "accuracy" in result.measures)
    search.fit(features.iloc[train], truth.iloc[train])
    return result.score, search.score(features.iloc[test], truth.iloc[test])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # scikit-learn warns of every class smaller than its folds.

    print("| table | nearkin | scikit-learn |\n|---|---|---|")
    means = []
    for name, target in TARGETS.items():
        path = arguments.data / "tables" / name
        scores = [both_scores(path, target, seed) for seed in range(arguments.seeds)]
        means.append(np.mean(scores, axis=0))
        print("| {} | {:.4f} | {:.4f} |".format(name, *means[-1]), flush=True)
    print("| mean | {:.4f} | {:.4f} |".format(*np.mean(means, axis=0)))


if __name__ == "__main__":
    main()
