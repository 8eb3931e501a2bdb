"""Times statsforecast's AutoETS beside `isobar forecast`, on one core. See docs/forecasting.md.

Usage: autoets.py FOLDER, with a Python that has statsforecast. FOLDER holds FAMILY/NAME.csv.
"""

from __future__ import annotations

import importlib
import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean, mean

from lab import ISOBAR

SERIES_PER_FAMILY = 8


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    numpy, models = importlib.import_module("numpy"), importlib.import_module("statsforecast.models")
    models.AutoETS().fit(numpy.array([math.sin(i) + 2 for i in range(100)]))  # Warms it up.
    families = [sorted(folder.glob("*.csv"))[:SERIES_PER_FAMILY] for folder in Path(sys.argv[1]).glob("*/")]
    samples, ours_s, theirs_s, ratios = 0, 0.0, 0.0, []
    for files in filter(None, families):
        start = time.perf_counter()
        output = subprocess.check_output([ISOBAR, "forecast", *files, "--backtest", "--json"])
        ours_s += time.perf_counter() - start
        family = []
        for series in json.loads(output)["series"]:
            points = series["points"]
            values, half = numpy.array([float(point["actual"]) for point in points]), len(points) // 2
            # It is fitted once, on the first half, and then filters the whole series.
            start = time.perf_counter()
            fitted = models.AutoETS().fit(values[:half]).forward(values, h=1, fitted=True)["fitted"]
            theirs_s += time.perf_counter() - start
            samples += len(points)
            family.append(mean(abs(point["actual"] - point["predicted"]) for point in points[half:])
                          / float(abs(values - fitted)[half:].mean()))
        ratios.append(geometric_mean(family))
    print(f"AutoETS: {samples / theirs_s:,.0f} samples a second")
    print(f"isobar forecast --backtest --json, from file to output: {samples / ours_s:,.0f} samples a second")
    print(f"Our error on the second halves: {geometric_mean(ratios):.3f} of its")


if __name__ == "__main__":
    main()
