"""Plants causes for the doctor, and sets the probe beside iperf3. See docs/performance.md."""

from __future__ import annotations

import argparse
import json
import random
import time
from contextlib import ExitStack
from typing import Any

import faults
from lab import Lab
from networks import Network

# Each is named for the limit that the doctor should find. A healthy one should get no advice.
CAUSES = [
    "healthy", "healthy-far", "healthy-far-cubic", "healthy-short-queue", "healthy-bucket", "healthy-fast", "healthy-slow",
    "window-receive-far", "window-send-far", "window-receive-far-cubic", "window-receive",
    "loss", "loss-far", "loss-far-cubic", "loss-filter", "mtu", "mtu-no-udp", "mtu-filter", "cpu", "disk",
    "congestion", "congestion-far", "congestion-cubic", "congestion-udp", "congestion-overload", "congestion-paced",
]
FILTER = "table ip fault {{ chain through {{ type filter hook forward priority 0; {} drop; }}; }}"


def network_for(cause: str, chance: random.Random) -> Network:
    mbit = chance.randint(*{"cpu": (200, 400), "healthy-fast": (700, 1000), "healthy-slow": (1, 4)}.get(cause, (30, 150)))
    near = 4 if cause == "window-receive" else 0 if cause == "healthy-fast" else chance.choice([0, 0, 4, 10])
    settings = {"congestion": "cubic"} if "cubic" in cause else {}
    settings |= {"healthy-short-queue": {"queue": "2ms"}, "mtu-no-udp": {"block_udp": "true"}}.get(cause, {})
    loss = chance.uniform(0.005, 0.05) if "loss" in cause and "filter" not in cause else 0
    return faults.two_sites(mbit, chance.randint(20, 80) if "far" in cause else near, loss, **settings)


def plant(cause: str, lab: Lab, network: Network, chance: random.Random, stack: ExitStack) -> None:
    link = network.links[0]
    if cause == "healthy-bucket":
        lab.run("a", "tc", *f"qdisc change dev link1 root tbf rate {link.mbit}mbit burst 512k latency 50ms".split())
    elif "window" in cause:
        product = link.mbit * 1e6 / 8 * link.delay_ms / 500
        end = ("b1", "tcp_rmem") if "receive" in cause else ("a1", "tcp_wmem")
        faults.shrink_buffer(lab, *end, int(product * chance.uniform(0.15, 0.5)))
    elif cause == "loss-filter":
        lab.run("b", "nft", FILTER.format(f"iifname link1 numgen random mod 1000 < {chance.randint(10, 80)}"))
    elif cause == "mtu-filter":
        lab.run("b", "nft", FILTER.format(f"meta length > {chance.randint(1280, 1480)}"))
    elif "mtu" in cause:
        faults.narrow_link(lab, chance.randint(1280, 1480))
    elif cause == "cpu":
        stack.enter_context(faults.starved(lab, chance.choice(["a1", "b1"]), chance.uniform(0.01, 0.025)))
    elif cause == "disk":
        stack.enter_context(faults.slow_disk(lab, "b1", int(link.mbit * 1e6 / 8 * chance.uniform(0.2, 0.5))))
    elif "congestion" in cause:
        some = ["--bitrate", f"{link.mbit * chance.uniform(0.4, 0.8):.0f}M"]
        flags = {"udp": ["--udp", *some], "overload": ["--udp", "--bitrate", f"{link.mbit * 1.2:.0f}M"], "paced": some}
        stack.enter_context(faults.rival(lab, network, *flags.get(cause.split("-")[-1], [])))


def follow_advice(lab: Lab, network: Network, finding: Any) -> str:
    """Runs the printed sysctl lines, and has iperf3 judge the gain."""
    def rate() -> float:
        return float(faults.iperf3(lab, network, "--time", "4", "--omit", "3")["sum_received"]["bits_per_second"])

    link = network.goodput_bps("a1", "b1")
    before = rate()
    lines = [remedy for remedy in finding["remedies"] if remedy["kind"] == "sysctl"]
    for remedy in lines:
        lab.shell(remedy["host"], "; ".join(remedy["commands"]))
    after = rate()
    predicted = lines[0]["predicted_gain"]
    tried = max(remedy["measured_bps"] or 0 for remedy in finding["remedies"])
    return (f"; with no root {tried / link:.1%} of the link, after sysctl {after / link:.1%}; "
            f"gain predicted {predicted:.2f}, found {after / before:.2f} ({predicted * before / after - 1:+.1%})")


def try_cause(cause: str, seed: int, verbose: bool) -> None:
    chance = random.Random(f"{cause} {seed}")
    network = network_for(cause, chance)
    with Lab(network.toml(), "a2") as lab, ExitStack() as stack:
        plant(cause, lab, network, chance, stack)
        start = time.monotonic()
        finding = lab.json("doctor", "a1", "b1", *(["--disk", "data"] if cause == "disk" else []))
        took = time.monotonic() - start
        expected = ("link", False) if "healthy" in cause else (cause.split("-")[0], True)
        is_right = (finding["limit"], bool(finding["remedies"])) == expected
        gain = follow_advice(lab, network, finding) if is_right and "window" in cause else ""
        link = network.links[0]
        print(f"{'right' if is_right else 'WRONG'} {cause} {seed} ({link.mbit} Mbit/s, {2 * link.delay_ms:g} ms): "
              f"{finding['limit']} in {took:.1f} s{gain}", flush=True)
        if verbose or not is_right:
            print(json.dumps(finding))


def beside_iperf3(name: str, seed: int) -> None:
    chance = random.Random(f"{name} {seed}")
    settings = {"congestion": "cubic"} if name == "steady-cubic" else {}
    network = faults.two_sites(chance.randint(20, 400), chance.randint(10, 40) if name == "steady-far" else 0, 0, **settings)
    with Lab(network.toml(), "a1") as lab:
        theirs = faults.iperf3(lab, network, "--time", "10")
        probes = [lab.json("probe", "a1", "b1") for _ in range(5)]
    error = max((each["bandwidth_bps"] / theirs["sum_received"]["bits_per_second"] - 1 for each in probes), key=abs)
    reached = theirs["sum_received"]["bits_per_second"] / network.goodput_bps("a1", "b1")
    share = max(each["sent_bytes"] for each in probes) / theirs["sum_sent"]["bytes"]
    link = network.links[0]
    print(f"{name} {seed} ({link.mbit} Mbit/s, {2 * link.delay_ms:g} ms): worst of five {error:+.1%}, "
          f"with {share:.1%} of the bytes; iperf3 got {reached:.1%} of the link", flush=True)


def on_loopback() -> None:
    """Two agents in one lab host, whose loopback is its own."""
    script = """
        isobar agent --name one --listen 127.0.0.1:0 >/dev/null 2>&1 & sleep 1
        token=$(isobar invite)
        ISOBAR_HOME=~/two isobar agent --name two --listen 127.0.0.1:0 --join "$token" >/dev/null 2>&1 &
        iperf3 --server >/dev/null 2>&1 & sleep 1"""
    with Lab('agents = false\n[[site]]\nname = "a"\nhosts = "a1"\n', "a1") as lab:
        lab.shell("a1", script)
        for _ in range(3):
            end = json.loads(lab.run("a1", "iperf3", "--json", "--client", "127.0.0.1", "--time", "2").stdout)["end"]
            ours, theirs = lab.json("probe", "one", "two")["bandwidth_bps"], end["sum_received"]["bits_per_second"]
            print(f"loopback: {ours / 1e9:.1f} Gbit/s against {theirs / 1e9:.1f}, {ours / theirs:.2f} times", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    steady = ["steady", "steady-cubic", "steady-far"]
    parser.add_argument("scenarios", nargs="+", choices=[*CAUSES, *steady, "causes", "loopback"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    for scenario in options.scenarios:
        for seed in options.seeds:
            if scenario == "loopback":
                on_loopback()
            elif scenario in steady:
                beside_iperf3(scenario, seed)
            else:
                for cause in CAUSES if scenario == "causes" else [scenario]:
                    try_cause(cause, seed, options.verbose)


if __name__ == "__main__":
    main()
