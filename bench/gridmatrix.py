"""Redraws GridMatrix2's four figures, and tables its claims beside what the simulator finds.

Usage: gridmatrix.py [FOLDER] [--hosts N] [--duration TIME] [--seeds N]
"""

from __future__ import annotations

import argparse
import json
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

from lab import ISOBAR

POLICIES = ["hierarchical", "super-peer", "random"]
RATIOS = [1, 3, 6, 10, 15, 20, 30]
SUPER_PEERS = [2, 10, 31, 60]
Curves = dict[Any, dict[float, float]]


def simulate(options: argparse.Namespace, *words: str) -> Any:
    return json.loads(subprocess.check_output(
        [ISOBAR, "sim", "gossip", "--json", "--hosts", options.hosts, "--duration", options.duration, *words]))


def figure(options: argparse.Namespace, name: str, **lists: list[Any]) -> Any:
    words = [f"--{key.replace('_', '-')}={','.join(map(str, values))}" for key, values in lists.items()]
    return simulate(options, "--seeds", options.seeds, "--svg", str(options.folder / f"{name}.svg"), *words)


def curves(study: Any, by: str, along: str = "ratio") -> Curves:
    found: Curves = {}
    for point in study["points"]:
        found.setdefault(point["settings"][by], {})[round(point["settings"][along], 6)] = point["gir"]
    return found


def falls(values: list[float]) -> bool:
    return all(first > second for first, second in pairwise(values))


def listed(values: list[float]) -> str:
    return ", ".join(f"{value:.2f}" for value in values)


def saturation(study: Any) -> list[float]:
    return [series["ratio"] or float("inf") for series in study["saturation"]]


def roots(options: argparse.Namespace) -> dict[str, int]:
    """Six hosts whose sites differ in size, with those sizes."""
    hosts = simulate(options, "--refresh", "100s")["hosts"]
    sizes = Counter(host["site"] for host in hosts)
    by_size = {sizes[host["site"]]: host["name"] for host in reversed(hosts)}
    return {by_size[size]: size for size in sorted({*sorted(by_size)[:5], max(by_size)})}


def claims(options: argparse.Namespace) -> list[tuple[str, bool, str]]:
    first = figure(options, "refresh", policy=POLICIES, refresh=["10s", "20s", "40s"], expiry=["50s", "100s", "200s"])
    second = figure(options, "policies", policy=[*POLICIES, "adaptive"], ratio=RATIOS)
    sites = roots(options)
    third = figure(options, "roots", policy=["hierarchical"], root=list(sites), ratio=RATIOS)
    fourth = figure(options, "super-peers", policy=["super-peer"], super_peers=SUPER_PEERS, ratio=RATIOS)

    by_refresh = [[point["gir"] for point in first["points"]
                   if point["settings"]["policy"] == policy and point["settings"]["expiry_s"] == 200]
                  for policy in POLICIES]
    policy, root, peers = curves(second, "policy"), curves(third, "root"), curves(fourth, "super_peers")
    at_15 = [policy[name][15] for name in POLICIES]
    at_1 = [policy[name][1] for name in POLICIES]
    of_roots = [curve[15] for curve in root.values()]
    of_peers = [curve[15] for curve in peers.values()]
    orders = {tuple(sorted(root, key=lambda name: root[name][ratio])) for ratio in RATIOS[1:]}
    top = policy["hierarchical"]
    return [
        ("A shorter refresh raises GIR", all(map(falls, by_refresh)),
         f"Hierarchical has {listed(by_refresh[0])} at 10, 20 and 40 s, with an expiry of 200 s"),
        ("At R = 15, hierarchical is above super-peer, and that above random", falls(at_15), listed(at_15)),
        ("Near R = 1, hosts know little but themselves", max(at_1) < 0.1, listed(at_1)),
        ("Hierarchical gains nothing beyond R = 10", top[30] - top[10] < 0.02,
         f"{listed([top[10], top[15], top[30]])} at R = 10, 15 and 30"),
        ("Hierarchical levels off sooner than the other two", saturation(second)[0] < min(saturation(second)[1:3]),
         "At R = " + ", ".join(f"{ratio:g}" for ratio in saturation(second)[:3]).replace("inf", "over 20")),
        ("The choice of root shifts the curve", max(of_roots) - min(of_roots) > 0.02,
         f"{listed(of_roots)} at R = 15, for roots in sites of {', '.join(map(str, sites.values()))} hosts"),
        ("Roots keep their order as R changes", len(orders) == 1, f"Distinct orders from R = 3 to 30: {len(orders)}"),
        ("GIR falls from 2 super-peers to 60, towards random", falls([*of_peers, at_15[2]]),
         f"{listed(of_peers)} for 2, 10, 31 and 60, at R = 15"),
        ("More super-peers level off later", saturation(fourth)[0] < saturation(fourth)[-1],
         "At R = " + ", ".join(f"{ratio:g}" for ratio in saturation(fourth)).replace("inf", "over 20")),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(__file__).parent.parent / "docs" / "gridmatrix")
    parser.add_argument("--hosts", default="1000")
    parser.add_argument("--duration", default="1000s")
    parser.add_argument("--seeds", default="1")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    rows = [f"| {claim} | {'Yes' if holds else '**No**'} | {found} |\n" for claim, holds, found in claims(options)]
    text = (f"# GridMatrix2's claims\n\n`bench/gridmatrix.py` writes this page and its figures, from {options.hosts} hosts "
            f"for {options.duration}.\n[Simulating](../simulation.md#the-paper) explains the differences.\n\n"
            "| Claim | Holds | Found |\n|---|---|---|\n" + "".join(rows))
    for name, title in [("refresh", "Figure 1: refresh and expiry"), ("policies", "Figure 2: the policies over R"),
                        ("roots", "Figure 3: six roots"), ("super-peers", "Figure 4: the number of super-peers")]:
        text += f"\n## {title}\n\n![{title}]({name}.svg)\n"
    (options.folder / "README.md").write_text(text)
    print("".join(rows), end="")


if __name__ == "__main__":
    main()
