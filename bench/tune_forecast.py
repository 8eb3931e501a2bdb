"""Tunes the forecaster's constants, leaving each family of series out in turn. See docs/forecasting.md.

Usage: tune_forecast.py FOLDER, which holds FAMILY/NAME.csv with the columns `time,value`.
It compiles src/forecast with its constants made variable, and displaces them all at random, so that a fold
does not start from what its own family taught. Each fold then tunes on the other families only.
"""

from __future__ import annotations

import ctypes
import math
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

SOURCES = Path(__file__).resolve().parent.parent / "src"
UNTUNED = {"interval", "mean_forecaster"}  # They have no say in the next value.
FIXED = {"negligible", "first_error", "spread_gain", "forgetting_samples", "longest_bridge"}
STRIDE = 1.4
ROUNDS = 2
ENTRY = """
extern "C" double error_of(const double* numbers, int count, int is_nws) {
  using namespace isobar::forecast;
  Series series;
  for (int i = 0; i < count; i += 2) series.push_back({isobar::WallTime{isobar::Seconds{numbers[i]}}, numbers[i + 1]});
  const Backtest result = backtest(series, 1, is_nws ? Method::nws : Method::blend);
  return record_of(std::span{result.trials}.subspan(28)).mean_error;
}
"""
Constants = dict[str, float]
Scores = dict[str, float]  # By family: the mean logarithm of the error over NWS's.


class Trials:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.shipped: Constants = {}
        text = "".join(self.variable(file) for file in sorted(SOURCES.glob("forecast/*.cpp")))
        subprocess.run(["g++", "-std=c++20", "-O3", "-fopenmp-simd", "-shared", "-fPIC", "-fno-semantic-interposition",
                        "-DFMT_HEADER_ONLY", f"-I{SOURCES}", "-o", scratch / "tuned.so", "-xc++", "-"],
                       input=text + ENTRY, text=True, check=True)
        self.library = ctypes.CDLL(str(scratch / "tuned.so"))
        self.library.error_of.restype = ctypes.c_double
        self.families: dict[str, list[tuple[ctypes.Array[ctypes.c_double], float]]] = {}
        for file in sorted(folder.glob("*/*.csv")):
            numbers = [float(cell) for line in file.read_text().split()[1:] for cell in line.split(",")]
            series = (ctypes.c_double * len(numbers))(*numbers)
            if baseline := self.library.error_of(series, len(series), 1):
                self.families.setdefault(file.parent.name, []).append((series, baseline))

    def variable(self, file: Path) -> str:
        def replace(match: re.Match[str]) -> str:
            if file.stem in UNTUNED or match[1] in FIXED:
                return match[0]
            name = f"{file.stem}_{match[1]}"
            self.shipped[name] = float(match[2])
            return f'}} extern "C" {{ double {name} = {match[2]}; }} namespace {{ double& {match[1]} = {name};'
        return re.sub(r"^constexpr double (\w+) = ([\d.e-]+);", replace, file.read_text(), flags=re.M)

    def scores(self, constants: Constants, names: list[str]) -> Scores:
        for name, value in constants.items():
            ctypes.c_double.in_dll(self.library, name).value = value
        return {name: mean(math.log(self.library.error_of(series, len(series), 0) / baseline)
                           for series, baseline in self.families[name]) for name in names}

    def slopes(self, constants: Constants, names: list[str]) -> dict[str, Scores]:
        """The scores with each constant in turn a stride larger, less those with it a stride smaller."""
        slopes = {}
        for key, value in constants.items():
            up, down = (self.scores({**constants, key: value * factor}, names) for factor in (STRIDE, 1 / STRIDE))
            slopes[key] = {name: up[name] - down[name] for name in names}
        return slopes

    def improved(self, constants: Constants, slopes: dict[str, Scores], names: list[str]) -> Constants:
        """Moves each constant as far as the families agree on its direction."""
        def agreement(key: str) -> float:
            return -sum(slopes[key][name] for name in names) / (sum(abs(slopes[key][name]) for name in names) + 1e-3)
        steps = [{key: value * STRIDE ** (length * agreement(key)) for key, value in constants.items()}
                 for length in (0, 0.5, 1)]
        return min(steps, key=lambda step: sum(self.scores(step, names).values()))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        trials = Trials(Path(sys.argv[1]), Path(scratch))
    names = list(trials.families)
    chance = random.Random(1)
    start = {key: value * STRIDE ** chance.uniform(-1, 1) for key, value in trials.shipped.items()}
    first_slopes = trials.slopes(start, names)
    held_out, folds = {}, []
    for left_out in names:
        others = [name for name in names if name != left_out]
        constants = trials.improved(start, first_slopes, others)
        for _ in range(ROUNDS - 1):
            constants = trials.improved(constants, trials.slopes(constants, others), others)
        held_out.update(trials.scores(constants, [left_out]))
        folds.append(constants)
        print(f"{left_out}: {math.exp(held_out[left_out]):.3f} when left out", flush=True)
    print(f"All: {math.exp(mean(held_out.values())):.3f} when left out, "
          f"{math.exp(mean(trials.scores(trials.shipped, names).values())):.3f} as shipped")
    for key, value in trials.shipped.items():
        print(f"{key}: {value:g} as shipped, {mean(fold[key] for fold in folds):.3g} in the mean of the folds")


if __name__ == "__main__":
    main()
