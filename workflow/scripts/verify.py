"""Run the paper's study from nothing, and compare its Table 2 with the one in results/reference/.

Give the path of a table2.csv to compare that instead.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

REFERENCE = Path(__file__).parents[2] / "results" / "reference" / "table2.csv"
# The data sets are the same on every machine, so only rounding and the optimiser's stop differ.
# Other data sets would move a mean by its Monte Carlo SE, which is 20 times this.
TOLERANCE = 2e-4


def compare(path: Path) -> int:
    expected, found = pd.read_csv(REFERENCE), pd.read_csv(path)
    numbers = [name for name in expected if name.startswith(("rho12", "mu2"))]
    if list(found) != list(expected) or not found.drop(columns=numbers).equals(
        expected.drop(columns=numbers)
    ):
        print(f"Table 2 has other rows or columns than {REFERENCE}. Was config.yaml changed?")
        return 1
    gaps = np.abs(found[numbers] - expected[numbers]).fillna(np.inf)
    differing = (gaps > TOLERANCE).any(axis=1)
    if differing.any():
        print(f"{differing.sum()} rows differ from {REFERENCE} by more than {TOLERANCE}:")
        print(found[differing].to_string())
        return 1
    print(f"All {gaps.size} numbers agree with the reference. The largest gap is {gaps.max(axis=None):.1e}.")
    return 0


if __name__ == "__main__":
    if len(sys.argv) > 1:
        sys.exit(compare(Path(sys.argv[1])))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "itemsplit", "run", "--", "--quiet", "rules"], cwd=folder, check=True
        )
        sys.exit(compare(next(Path(folder).glob("results/*/table2.csv"))))
