"""Faults to plant on a lab's path from a1 to b1, without telling its agents."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lab import Lab
from networks import Link, Network
from processors import quota

PIPE = subprocess.PIPE


def two_sites(mbit: float, round_trip_ms: float, loss: float = 0, **settings: str) -> Network:
    link = Link(("a", "b"), mbit, mbit, round_trip_ms / 2, loss)
    quoted = {key: value if value in ("true", "false") else f'"{value}"' for key, value in settings.items()}
    return Network({"a": ["a1", "a2"], "b": ["b1", "b2"]}, {}, [link], quoted)


@contextmanager
def running(lab: Lab, host: str, *words: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(lab.command(host, *words), stdout=PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def iperf3_server(lab: Lab, host: str) -> Iterator[None]:
    with running(lab, host, "iperf3", "--server", "--forceflush", "--interval", "0") as server:
        assert server.stdout is not None
        server.stdout.readline()
        yield


def iperf3(lab: Lab, network: Network, *flags: str) -> Any:
    """The totals of one run from a1 to b1."""
    with iperf3_server(lab, "b1"):
        return json.loads(lab.run("a1", "iperf3", "--json", "--client", network.address_of("b1"), *flags).stdout)["end"]


def shrink_buffer(lab: Lab, host: str, name: str, size: int) -> None:
    lab.run(host, "sysctl", "-w", f"net.ipv4.{name}=4096 {min(size, 16384)} {size}")


def narrow_link(lab: Lab, mtu: int, silently: bool = True) -> None:
    for router in "ab":
        lab.run(router, "ip", "link", "set", "link1", "mtu", str(mtu))
        if silently:
            lab.run(router, "nft", "table ip hole { chain out { type filter hook output priority 0; "
                                   "icmp type destination-unreachable drop; }; }")


@contextmanager
def rival(lab: Lab, network: Network, *flags: str) -> Iterator[None]:
    """Traffic from a2 to b2, which shares only the link between the sites."""
    client = ["iperf3", "--client", network.address_of("b2"), "--time", "120", "--interval", "0", *flags]
    with iperf3_server(lab, "b2"), running(lab, "a2", *client):
        time.sleep(0.5)
        yield


def descendants(process: str) -> Iterator[str]:
    for children in Path("/proc", process, "task").glob("*/children"):
        for child in children.read_text().split():
            yield child
            yield from descendants(child)


@contextmanager
def agent_in(lab: Lab, host: str, group: Path) -> Iterator[None]:
    """Puts the host's agent in a control group, for a while."""
    inner = lab.shell(host, "cat ~/agent.pid").stdout.strip()
    agent = next(each for each in descendants(str(lab.process.pid))
                 if re.search(rf"^NSpid:.*\s{inner}$", Path("/proc", each, "status").read_text(), re.MULTILINE))
    (group / "cgroup.procs").write_text(agent)
    try:
        yield
    finally:
        (group.parent / "cgroup.procs").write_text(agent)


@contextmanager
def starved(lab: Lab, host: str, cores: float) -> Iterator[None]:
    with quota(cores) as prefix, agent_in(lab, host, Path(prefix[-1]).parent):
        yield


@contextmanager
def slow_disk(lab: Lab, host: str, bytes_per_s: int) -> Iterator[None]:
    """Gives a1 and b1 the disk `data`, and throttles the host's writes to it. Needs root."""
    root = Path("/sys/fs/cgroup")
    is_version_1 = (root / "blkio").exists()
    group = (root / "blkio" if is_version_1 else root) / lab.name
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        for end in ("a1", "b1"):
            lab.shell(end, f"""echo 'disks.data = "{folder}"' > "${{ISOBAR_HOME:-$HOME/.isobar}}/settings.toml" """)
        device = os.stat(folder).st_dev
        limit, key = ("blkio.throttle.write_bps_device", "") if is_version_1 else ("io.max", "wbps=")
        group.mkdir()
        try:
            (group / limit).write_text(f"{os.major(device)}:{os.minor(device)} {key}{bytes_per_s}")
            with agent_in(lab, host, group):
                time.sleep(12)  # Until the agents have read their settings.
                yield
        finally:
            group.rmdir()
