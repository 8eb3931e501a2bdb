"""Judges profiles on OpenBLAS at sizes that they have not seen. See docs/performance.md."""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import mean, median
from typing import Any

from lab import Lab

RANGES = {"dgemm": (600, 2400), "dgeadd": (1200, 4800), "dtrsm": (800, 3000)}
ONE_HOST = '[[site]]\nname = "a"\nhosts = "n1"\n'
TWO_SITES = """
host_rate = "800Mbit"
[[site]]
name = "a"
hosts = "a[1-2]"
[[site]]
name = "b"
hosts = "b[1-2]"
[[link]]
between = ["a", "b"]
rate = "200Mbit"
"""
ORDER, PANEL = 3000, 500


def build(name: str, folder: str) -> str:
    subprocess.run(["mpicc", "-O2", "-Wl,--as-needed", Path(__file__).parent / "blas" / f"{name}.c", "-o", f"{folder}/{name}",
                    "-lopenblas"], check=True)
    return f"{folder}/{name}"


def measure(*words: str) -> tuple[float, float, float]:
    """The elapsed and CPU seconds and the peak bytes of a run that Isobar never hears of."""
    start = time.monotonic()
    _, status, usage = os.wait4(os.posix_spawn(words[0], words, os.environ, setsid=True), 0)
    assert status == 0
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def estimate(lab: Lab, *words: str) -> Any:
    return lab.json("run", "--explain", "--", *words)["hosts"][0]


def profile(lab: Lab, program: str, routine: str, repeats: int) -> None:
    low, high = RANGES[routine]
    (made,) = lab.json("profile", "--size", f"{low}..{high}", "--repeat", str(repeats), "--", program, routine, "{}")["profiles"]
    print(f"{routine}: {made['cpu_formula']} s; {made['memory_formula']} bytes")


def report(name: str, errors: list[float]) -> None:
    print(f"  {name}: error mean {mean(errors):.2%}, worst {max(errors):.2%}", flush=True)


def idle(folder: str, chance: random.Random) -> None:
    program = build("routine", folder)
    with Lab(ONE_HOST, "n1") as lab:
        for routine, (low, high) in RANGES.items():
            profile(lab, program, routine, 5)
            sizes = [str(chance.randint(low, high)) for _ in range(10)]
            rounds = [[measure(program, routine, size) for size in sizes] for _ in range(3)]
            estimates = [estimate(lab, program, routine, size) for size in sizes]
            for place, key in ((1, "cpu_s"), (2, "memory_bytes")):
                report(key, [abs(guess[key] / median(run[place] for run in runs) - 1)
                             for guess, runs in zip(estimates, zip(*rounds))])


def loaded(folder: str, chance: random.Random) -> None:
    """The host has one core, which it shares with one busy loop and then with two."""
    program = build("routine", folder)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    with Lab(ONE_HOST, "n1") as lab:
        for routine in RANGES:
            profile(lab, program, routine, 3)
        loops: list[subprocess.Popen[bytes]] = []
        try:
            for _ in range(2):
                loops.append(subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True))
                time.sleep(6)
                sizes = {routine: [str(chance.randint(low, high)) for _ in range(4)] for routine, (low, high) in RANGES.items()}
                # All come first and from another core, or the sensors would take this script for more load.
                os.sched_setaffinity(0, {min(cores)})
                estimates = {routine: [estimate(lab, program, routine, size)["finish_s"] for size in sizes[routine]]
                             for routine in RANGES}
                os.sched_setaffinity(0, {max(cores)})
                for routine in RANGES:
                    report(f"{routine} beside {len(loops)} busy, elapsed",
                           [abs(guess / measure(program, routine, size)[0] - 1) for guess, size in zip(estimates[routine], sizes[routine])])
        finally:
            for loop in loops:
                loop.kill()
    os.sched_setaffinity(0, cores)


def product(folder: str, _: random.Random) -> None:
    routine, program = build("routine", folder), build("product", folder)
    with Lab(TWO_SITES, "a1") as lab:
        lab.json("survey")
        lab.json("profile", "--name", "dgemm", "--steps", "4", "--size", "m=1000..3200", "--size", "n=1000..3200",
                 "--size", "k=300..700", "--", routine, "dgemm", "{m}", "{n}", "{k}")
        for hosts, rows in (("a1,a2", 1), ("a1,a2", 2), ("a1,b1", 1), ("a2,b2", 2)):
            first, second = hosts.split(",")
            panel = f"{8 * ORDER * PANEL}B"
            compute = f"dgemm({ORDER // rows}, {ORDER * rows // 2}, {PANEL})@{hosts}"
            time.sleep(3)
            predicted = lab.json("profile", "compose", f"{ORDER // PANEL // 2} * "
                                 f"({first}:{second}:{panel}; {compute}; {second}:{first}:{panel}; {compute})")
            took = float(lab.run("a1", "isobar", "mpirun", "-w", hosts, "--per-host", "1", "--", "--allow-run-as-root",
                                 program, str(ORDER), str(rows), str(PANEL)).stdout)
            print(f"{rows} x {2 // rows} on {hosts}: took {took:.2f} s, error {predicted['duration_s'] / took - 1:+.1%}, predicted",
                  json.dumps({key: round(value, 2) for key, value in predicted.items()}), flush=True)


def main() -> None:
    parts = {"idle": idle, "loaded": loaded, "product": product}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=list(parts))
    parser.add_argument("--seed", type=int, default=301)
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts:
            parts[part](folder, random.Random(options.seed))


if __name__ == "__main__":
    main()
