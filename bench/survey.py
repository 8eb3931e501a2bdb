"""Surveys seeded random lab networks and judges the maps. See docs/performance.md."""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from lab import Lab
from networks import Network, Transfer, random_network, random_transfers


@dataclass(frozen=True)
class Scenario:
    shape: str = "star"
    hosts: int = 20
    sites: int = 4
    delay_ms: float = 0
    settings: tuple[tuple[str, str], ...] = ()
    flags: tuple[str, ...] = ()
    cross_traffic: bool = False


CUBIC = (("congestion", '"cubic"'),)
SCENARIOS = {
    "pair": Scenario("pair", 8, 2),
    "star": Scenario(),
    "wide": Scenario("wide"),
    "ring": Scenario("ring", 15, 5, settings=(("block_udp", "true"),)),
    "cubic": Scenario(settings=CUBIC),
    "far": Scenario(delay_ms=10),
    "far-cubic": Scenario(delay_ms=10, settings=CUBIC),
    "cross": Scenario(cross_traffic=True),
    "rates": Scenario(flags=("--rates-only",)),
}


def quantile(values: list[float], fraction: float) -> float:
    return sorted(values)[round(fraction * (len(values) - 1))]


def summary(errors: list[float]) -> str:
    return f"median {quantile(errors, 0.5):.1%}, p95 {quantile(errors, 0.95):.1%}"


def tcp_command(lab: Lab, network: Network, transfers: list[Transfer]) -> list[str]:
    plan = [[each.source, each.destination, network.address_of(each.destination), each.size_bytes] for each in transfers]
    return lab.command(lab.first_host, sys.executable, str(Path(__file__).with_name("tcp_transfers.py")), json.dumps(plan))


def judge_survey(lab: Lab, network: Network, flags: tuple[str, ...]) -> None:
    began = time.monotonic()
    survey = lab.json("survey", *flags)
    seconds = time.monotonic() - began
    truths = [network.goodput_bps(path["from"], path["to"]) for path in survey["paths"]]
    errors = [abs(path["bandwidth_bps"] / truth - 1) for path, truth in zip(survey["paths"], truths)]
    print(f"  survey {seconds:.1f} s, {survey['experiments']} experiments, {survey['sent_bytes'] / 1e6:.0f} MB = "
          f"{8 * survey['sent_bytes'] / sum(truths):.1%} of a second on every path; path error {summary(errors)}")


def judge_against_fair_sharing(lab: Lab, network: Network, chance: random.Random) -> None:
    errors = []
    for _ in range(60):
        transfers = random_transfers(network, chance)
        flows = lab.json("cost", *(each.argument() for each in transfers))["flows"]
        errors += [abs(flow["duration_s"] / truth - 1) for flow, truth in zip(flows, network.finish_times(transfers))]
    print(f"  each finish against fair sharing: {summary(errors)}")


def judge_against_tcp(lab: Lab, network: Network, chance: random.Random, sets: int) -> None:
    ours, naive, each_flow, covered = [], [], [], 0
    for _ in range(sets):
        transfers = random_transfers(network, chance, 2, 10)
        cost = lab.json("cost", *(each.argument() for each in transfers))
        actual = json.loads(subprocess.check_output(tcp_command(lab, network, transfers), timeout=300))
        guess = max(8 * each.size_bytes / network.goodput_bps(each.source, each.destination) for each in transfers)
        ours.append(abs(cost["duration_s"] / max(actual) - 1))
        naive.append(abs(guess / max(actual) - 1))
        each_flow += [abs(flow["duration_s"] / end - 1) for flow, end in zip(cost["flows"], actual)]
        covered += cost["low_s"] <= max(actual) <= cost["high_s"]
    print(f"  last finish against TCP: {summary(ours)}; in range {covered}/{sets}; "
          f"size/bandwidth: {summary(naive)}; each finish: {summary(each_flow)}")


def run(scenario: Scenario, seed: int, tcp_sets: int, log: bool) -> None:
    chance = random.Random(seed)
    network = random_network(scenario.shape, scenario.hosts, scenario.sites, chance, scenario.delay_ms)
    network.settings = dict(scenario.settings)
    with Lab(network.toml(), network.hosts[0]) as lab:
        judge_survey(lab, network, scenario.flags)
        if log:
            print(network.toml(), lab.run(lab.first_host, "sh", "-c", "cat ~/agent.log; isobar map").stdout)
        judge_against_fair_sharing(lab, network, chance)
        endless = [Transfer(network.sites["s0"][0], network.sites["s1"][0], 0)] if scenario.cross_traffic else []
        if endless:
            subprocess.Popen(tcp_command(lab, network, endless))  # It ends with the lab.
            time.sleep(25)
        if tcp_sets:
            judge_against_tcp(lab, network, chance, tcp_sets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="+", choices=SCENARIOS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--tcp", type=int, default=0, metavar="SETS", help="also run this many sets of real transfers")
    parser.add_argument("--log", action="store_true", help="print the network, the first agent's log and the map")
    options = parser.parse_args()
    for name in options.scenarios:
        for seed in options.seeds:
            print(f"{name}, seed {seed}", flush=True)
            run(SCENARIOS[name], seed, options.tcp, options.log)


if __name__ == "__main__":
    main()
