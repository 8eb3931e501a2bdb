"""What idle agents cost in a grid of eight, beside gmond and Serf. See docs/sensing.md.

It runs in a network namespace of its own. Usage: idle.py [SECONDS]
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import mean

from lab import ISOBAR
from processors import running

HOSTS = 8
SETTLING_S = 20


def processor_s(pid: int) -> float:
    """From the process's CPU clock, which counts threads that have ended."""
    return time.clock_gettime((~pid << 3) | 2)


def memory_mb(pid: int, *fields: str) -> float:
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return sum(int(size) for name, size in re.findall(r"(\w+): +(\d+) kB", rollup) if name in fields) * 1024 / 1e6


def isobar_agents(stack: ExitStack, folder: Path) -> list[int]:
    def agent(index: int, *flags: str) -> int:
        command = [ISOBAR, "agent", "--name", f"n{index}", "--listen", f"127.0.0.1:{7500 + index}", *flags]
        return stack.enter_context(running(command, folder / f"n{index}"))

    founder = agent(0)
    time.sleep(1)
    admin = {**os.environ, "ISOBAR_HOME": str(folder / "n0")}
    token = subprocess.check_output([ISOBAR, "invite", "--uses", str(HOSTS)], env=admin, text=True).strip()
    pids = [founder, *(agent(index, "--join", token) for index in range(1, HOSTS))]
    time.sleep(3)
    assert subprocess.check_output([ISOBAR, "hosts"], env=admin, text=True).count("alive") == HOSTS
    return pids


def serf_agents(stack: ExitStack, _: Path) -> list[int]:
    pids = []
    for index in range(HOSTS):
        command = ["serf", "agent", f"-node=n{index}", f"-bind=127.0.0.1:{7000 + index}",
                   f"-rpc-addr=127.0.0.1:{7400 + index}", "-profile=lan", "-retry-interval=1s"]
        pids.append(stack.enter_context(running(command + ["-retry-join=127.0.0.1:7000"] * (index > 0))))
    return pids


def gmond_agents(stack: ExitStack, folder: Path) -> list[int]:
    """Each collects every second, as ours do, and sends only to itself, which flatters it."""
    text = Path("/etc/ganglia/gmond.conf").read_text()
    text = re.sub(r"^(udp_send|udp_recv|tcp_accept)_channel \{.*?^\}|^include.*?$", "", text, flags=re.M | re.S)
    text = re.sub(r"(collect_every|time_threshold) = \d+", r"\1 = 1", text)
    text = text.replace("setuid = yes", "setuid = no")
    pids = []
    for index in range(HOSTS):
        port = 8650 + index
        file = folder / f"gmond{index}.conf"
        file.write_text(f"{text}\nudp_send_channel {{ host = 127.0.0.1 port = {port} }}\n"
                        f"udp_recv_channel {{ bind = 127.0.0.1 port = {port} }}\n")
        pids.append(stack.enter_context(running(["gmond", "--foreground", "--conf", str(file)])))
    return pids


def main() -> None:
    if sys.argv[-1] != "--isolated":
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv, "--isolated"])
    seconds = float(sys.argv[1]) if len(sys.argv) > 2 else 120
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        contenders = {ISOBAR: isobar_agents, "gmond": gmond_agents, "serf": serf_agents}
        groups = {Path(name).name: start(stack, Path(folder)) for name, start in contenders.items() if shutil.which(name)}
        time.sleep(SETTLING_S)
        before = {pid: processor_s(pid) for pids in groups.values() for pid in pids}
        time.sleep(seconds)
        for name, pids in groups.items():
            shares = [(processor_s(pid) - before[pid]) / seconds for pid in pids]
            private = [memory_mb(pid, "Private_Clean", "Private_Dirty") for pid in pids]
            print(f"{name}: {mean(shares):.3%} of a core (worst {max(shares):.3%}), "
                  f"{mean(private):.2f} MB private (worst {max(private):.2f}), "
                  f"{mean(memory_mb(pid, 'Rss') for pid in pids):.1f} MB resident")


if __name__ == "__main__":
    main()
