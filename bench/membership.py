"""Failure detection, the spread of a property and idle traffic, beside Serf. See docs/performance.md."""

from __future__ import annotations

import argparse
import json
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from lab import ISOBAR

AGENTS = 32
TRIALS = 5


class Cluster:
    """Agents on loopback, whose logs are timed as they come."""

    def __init__(self) -> None:
        self.agents: dict[int, subprocess.Popen[bytes]] = {}
        self.logs = selectors.DefaultSelector()

    def start(self, number: int, words: list[str], environment: dict[str, str] | None = None) -> None:
        agent = subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert agent.stdout is not None
        self.agents[number] = agent
        self.logs.register(agent.stdout, selectors.EVENT_READ, number)

    def read(self, seconds: float, is_enough: Callable[[dict[int, bytes]], bool] = lambda _: False) -> dict[int, bytes]:
        heard = dict.fromkeys(self.agents, b"")
        deadline = time.monotonic() + seconds
        while not is_enough(heard) and time.monotonic() < deadline:
            for key, _ in self.logs.select(deadline - time.monotonic()):
                heard[key.data] += os.read(key.fd, 1 << 16)
        return heard

    def time_until_all_log(self, text: str, action: Callable[[], object]) -> float:
        self.read(1)
        start = time.monotonic()
        action()
        self.read(60, lambda heard: all(text.encode() in log for log in heard.values()))
        return time.monotonic() - start

    def time_death(self, number: int, text: str) -> float:
        """A stopped process keeps its sockets open, so it is silent as a host without power is."""
        victim = self.agents.pop(number)
        assert victim.stdout is not None
        self.logs.unregister(victim.stdout)
        try:
            return self.time_until_all_log(text, lambda: victim.send_signal(signal.SIGSTOP))
        finally:
            victim.kill()
            victim.communicate()

    def idle_bytes_per_second(self) -> float:
        def sent() -> int:
            return next(int(line.split()[9]) for line in Path("/proc/net/dev").read_text().splitlines() if "lo:" in line)

        before = sent()
        self.read(30)
        return (sent() - before) / 30 / len(self.agents)

    def stop(self) -> None:
        for agent in self.agents.values():
            agent.kill()
            agent.communicate()


def report(name: str, cluster: Cluster, change: Callable[[int], float], death: str) -> None:
    cluster.read(8)
    print(f"{name}: {cluster.idle_bytes_per_second():.0f} B/s per idle agent", flush=True)
    for what, times in (("a property reaches all", [change(trial) for trial in range(TRIALS)]),
                        ("all list a silent host as dead", [cluster.time_death(n, death.format(n)) for n in range(10, 10 + TRIALS)])):
        print(f"{name}: {what} in {median(times):.3f} s ({min(times):.3f} to {max(times):.3f})", flush=True)


def start_isobar(cluster: Cluster, folder: str) -> Callable[..., str]:
    def home(number: int) -> dict[str, str]:
        return {**os.environ, "ISOBAR_HOME": f"{folder}/n{number}"}

    def isobar(*words: str) -> str:
        return subprocess.check_output([ISOBAR, *words], env=home(0), text=True).strip()

    joining: list[str] = []
    for number in range(AGENTS):
        cluster.start(number, [ISOBAR, "agent", "--name", f"n{number}", "--listen", "127.0.0.1:0", *joining], home(number))
        cluster.read(10, lambda heard: b"listening" in heard[max(heard)])
        joining = joining or ["--join", isobar("invite", "--uses", str(AGENTS))]
    return isobar


def time_isobar(cluster: Cluster, folder: str) -> None:
    isobar = start_isobar(cluster, folder)
    report("isobar", cluster, lambda trial: cluster.time_until_all_log("property n3 v", lambda: isobar("set", "n3", f"v={trial}")),
           "n{} is dead")
    rates = json.loads(isobar("--json", "gossip"))
    print(f"isobar: GIR {rates['gir']:.3f}, most neighbours {max(len(host['neighbours']) for host in rates['hosts'])}")


def time_serf(cluster: Cluster, _: str) -> None:
    for number in range(AGENTS):
        cluster.start(number, ["serf", "agent", f"-node=n{number}", f"-bind=127.0.0.1:{7000 + number}", "-profile=lan",
                               f"-rpc-addr=127.0.0.1:{7400 + number}", *(["-join=127.0.0.1:7000"] if number else [])])
        cluster.read(10, lambda heard: b"agent running" in heard[max(heard)])

    def tag(trial: int) -> None:
        subprocess.Popen(["serf", "tags", "-rpc-addr=127.0.0.1:7403", "-set", f"v={trial}"], stdout=subprocess.DEVNULL)

    report("serf", cluster, lambda trial: cluster.time_until_all_log("EventMemberUpdate: n3", lambda: tag(trial)),
           "EventMemberFailed: n{} ")


def count_false_deaths(cluster: Cluster, folder: str) -> None:
    start_isobar(cluster, folder)
    cluster.read(3)
    busy = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(4 * len(os.sched_getaffinity(0)))]
    try:
        heard = cluster.read(300)
    finally:
        for process in busy:
            process.kill()
    print(f"isobar: {sum(log.count(b'is dead') for log in heard.values())} false deaths in 5 minutes beside {len(busy)} busy loops")


def main() -> None:
    parts = {"isobar": time_isobar, "serf": time_serf, "saturated": count_false_deaths}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.inside:  # A network of its own, so that loopback counts nothing else.
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv, "--inside"])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for part in arguments.parts:
        cluster = Cluster()
        with tempfile.TemporaryDirectory() as folder:
            try:
                parts[part](cluster, folder)
            finally:
                cluster.stop()


if __name__ == "__main__":
    main()
