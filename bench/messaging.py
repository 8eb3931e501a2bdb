"""The runtime's messages beside Open MPI's and ZeroMQ's. Usage: messaging.py [pair] [broadcast]

It needs openmpi-bin, libopenmpi-dev and libzmq3-dev.
"""

from __future__ import annotations

import json
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from lab import BUILD, Lab

SOURCES = Path(__file__).resolve().parent / "messaging"
OURS = str(BUILD / "bin" / "bench_messaging")
PAIR = '[[site]]\nname = "a"\nhosts = "a[1-2]"\n'
SITES = 'host_rate = "400Mbit"\n[[site]]\nname = "core"\n' + "".join(
    f'[[site]]\nname = "{site}"\nhosts = "{site}[1-4]"\n'
    f'[[link]]\nbetween = ["{site}", "core"]\nrate = "50Mbit"\ndelay = "1ms"\n' for site in "abc")
Figures = dict[str, float]


def build_peers(folder: Path) -> None:
    for compiler, name, *flags in (("mpicxx", "with_mpi", "-DOMPI_SKIP_MPICXX"), ("g++", "with_zeromq", "-lzmq")):
        subprocess.run([compiler, "-std=c++20", "-O2", SOURCES / f"{name}.cpp", "-o", folder / name, *flags], check=True)
    (folder / "rsh").write_text('#!/bin/sh\nhost=$1; shift; exec isobar run -w "$host" -- sh -c "$*"\n')
    (folder / "rsh").chmod(0o755)


def figures_of(lab: Lab, *words: str) -> Figures:
    found: Figures = json.loads(lab.run("a1", "timeout", "-k2", "60", *words).stdout)
    return found


def mpi(lab: Lab, folder: Path, what: str, hosts: list[str], *flags: str) -> Figures:
    """Rank k runs on hosts[k]."""
    (folder / "hosts").write_text("".join(f"{host}\n" for host in hosts))
    return figures_of(lab, "mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
                      "--hostfile", str(folder / "hosts"), "-np", str(len(hosts)), "--mca", "rmaps", "seq",
                      "--mca", "plm", "rsh", "--mca", "plm_rsh_agent", str(folder / "rsh"),
                      "--leave-session-attached", "--mca", "plm_rsh_no_tree_spawn", "1", "--mca", "pml", "ob1",
                      "--mca", "if_base_do_not_resolve", "1",
                      "--mca", "btl", "vader,tcp,self", "--mca", "btl_tcp_if_include", "eth0",
                      "--mca", "oob_tcp_if_include", "eth0", *flags, str(folder / "with_mpi"), what)


def zeromq(lab: Lab, folder: Path) -> Figures:
    program, endpoint = str(folder / "with_zeromq"), "tcp://10.1.0.3:5555"
    with subprocess.Popen(lab.command("a2", "timeout", "60", program, "1", endpoint)):
        return figures_of(lab, program, "0", endpoint)


def compare(title: str, rounds: int, contenders: dict[str, Callable[[], Figures]]) -> None:
    """They take turns. The first is ours."""
    runs = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    ours = next(iter(contenders))
    for figure in runs[0][ours]:
        print(f"{title}, {figure}")
        for name in contenders:
            values = [run[name][figure] for run in runs]
            ratio = statistics.median(run[ours][figure] / run[name][figure] for run in runs)
            print(f"  {name:9} {statistics.median(values):9.2f} ({min(values):.2f} to {max(values):.2f})"
                  f"  ours is {ratio:.2f} times that", flush=True)


def pairs(folder: Path) -> None:
    with Lab(PAIR, "a1") as lab:
        compare("one host", 5, {"Isobar": lambda: figures_of(lab, OURS, "pair", "a1", "2"),
                                "Open MPI": lambda: mpi(lab, folder, "pair", ["a1", "a1"])})
        compare("two hosts", 5, {"Isobar": lambda: figures_of(lab, OURS, "pair", "a[1-2]", "0"),
                                 "Open MPI": lambda: mpi(lab, folder, "pair", ["a1", "a2"]),
                                 "ZeroMQ": lambda: zeromq(lab, folder)})


def broadcasts(folder: Path) -> None:
    hosts = [f"{site}{number}" for site in "abc" for number in range(1, 5)]
    with Lab(SITES, "a1") as lab:
        for seed in (1, 2):
            order = random.Random(seed).sample(hosts, len(hosts))
            places = [str(order.index(host)) for host in hosts]
            # Twelve ranks that spin on two cores would measure the scheduler.
            compare(f"shuffle {seed}", 1, {
                "Isobar": lambda: figures_of(lab, OURS, "broadcast", ",".join(hosts), "0", *places),
                "Open MPI": lambda: mpi(lab, folder, "broadcast", order, "--mca", "mpi_yield_when_idle", "1")})
        print(f"one crossing of a site link takes {4e6 * 8 / (50e6 * 0.956):.2f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        build_peers(Path(name))
        for part in sys.argv[1:] or ["pair", "broadcast"]:
            {"pair": pairs, "broadcast": broadcasts}[part](Path(name))


if __name__ == "__main__":
    main()
