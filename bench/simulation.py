"""Measures the simulator, and the shipped code in it. See docs/performance.md.

Usage: simulation.py policies | scale | lab | surveys FILE...
"""

from __future__ import annotations

import argparse
import json
import resource
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from lab import ISOBAR, Lab

POLICIES = ["hierarchical", "super-peer", "random", "adaptive"]


def simulate(*words: str) -> tuple[Any, float]:
    began = time.monotonic()
    done = subprocess.run([ISOBAR, "sim", *words, "--json"], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip())
    return json.loads(done.stdout), time.monotonic() - began


def compare_policies(options: argparse.Namespace) -> None:
    for policy in POLICIES:
        run, seconds = simulate("gossip", "--policy", policy, "--seed", options.seed)
        failed, _ = simulate("gossip", "--policy", policy, "--seed", options.seed, "--fail", "10%", "--victims", "busiest")
        print(f"{policy:12} GIR {run['gir']:.3f}, GIV {run['giv']:.3f}, {run['sent_bytes'] / 1e9:.2f} GB, busiest "
              f"{run['busiest_bytes'] / 1e6:.0f} MB, in {seconds:.1f} s; GIR after failures {failed['gir_after_failure']:.3f}")


def scale_up(options: argparse.Namespace) -> None:
    for policy in options.words or POLICIES:
        run, seconds = simulate("gossip", "--policy", policy, "--hosts", "10000", "--duration", "300s", "--seed", options.seed)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
        print(f"{policy:12} GIR {run['gir']:.3f} in {seconds:.0f} s; most memory so far {peak / 1e9:.2f} GB", flush=True)


def compare_with_lab(options: argparse.Namespace) -> None:
    times = ["--refresh", "1s", "--expiry", "15s"]
    with Lab('[[site]]\nname = "a"\nhosts = "n[1-16]"\n', "n1") as lab:
        for policy in options.words or POLICIES:
            lab.json("gossip", "set", policy, *times)
            time.sleep(8)
            rates = []
            for _ in range(30):
                rates.append(lab.json("gossip")["gir"])
                time.sleep(0.382)  # Out of tune with the refresh.
            run, _ = simulate("gossip", "--policy", policy, *times, "--hosts", "16", "--platform", "clique", "--sites", "1",
                              "--duration", "200s", "--seeds", "10")
            print(f"{policy:12} GIR in the lab {statistics.mean(rates):.3f}, simulated {run['gir']:.3f}", flush=True)


def survey_platforms(options: argparse.Namespace) -> None:
    for file in options.words:
        try:
            run, seconds = simulate("survey", "--platform", file, "--seed", options.seed)
            print(f"{Path(file).name:28} {run['hosts']:3} hosts {run['experiments']:6} experiments; p95 error: last finish "
                  f"{run['p95_error']:5.1%}, each {run['flow_p95_error']:5.1%}; {seconds:.1f} s", flush=True)
        except RuntimeError as fault:
            print(fault)


def main() -> None:
    parts = {"policies": compare_policies, "scale": scale_up, "lab": compare_with_lab, "surveys": survey_platforms}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("words", nargs="*", help="policies, or platform files")
    parser.add_argument("--seed", default="201")
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
