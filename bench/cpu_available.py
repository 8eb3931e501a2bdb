"""Compares `cpu_available` with what a new process then gets. Needs root. See docs/sensing.md.

Usage: cpu_available.py [SETTING...]
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from lab import ISOBAR
from processors import busy, quota, real_share, running

SETTLING_S = 8
LOADS: list[list[int]] = [[], [0], [0] * 2, [0] * 3, [0] * 4, [19], [19] * 2, [10] * 3, [19] * 4, [0, 0, 19, 19]]


@dataclass
class Setting:
    quota: float | None = None
    prefix: tuple[str, ...] = ()
    own_sessions: bool = False
    hides_cgroups: bool = False


SETTINGS = {
    "plain": Setting(),
    "one-core": Setting(prefix=("taskset", "-c", "0")),
    "sessions": Setting(own_sessions=True),
    "quota-0.5": Setting(quota=0.5),
    "quota-1.5": Setting(quota=1.5),
    "hidden-quota": Setting(quota=0.5, hides_cgroups=True),
}
HIDE_CGROUPS = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/fs/cgroup && exec "$@"', "-"]


def reported(home: Path) -> float:
    hosts = subprocess.check_output([ISOBAR, "hosts", "--json"], env={**os.environ, "ISOBAR_HOME": str(home)})
    return float(json.loads(hosts)["hosts"][0]["cpu_available"])


def worst_error(name: str, setting: Setting, prefix: list[str], home: Path) -> float:
    agent = [*prefix, *(HIDE_CGROUPS if setting.hides_cgroups else []), ISOBAR, "agent", "--listen", "127.0.0.1:0"]
    errors = []
    with running(agent, home, setting.own_sessions):
        for load in LOADS:
            with busy(prefix, load, setting.own_sessions):
                time.sleep(SETTLING_S)
                said, truth = reported(home), real_share(prefix, 3)
            errors.append(abs(said - truth))
            print(f"{name}, nicenesses {load}: reported {said:.2f}, real {truth:.2f}", flush=True)
    return max(errors)


def main() -> None:
    for name in sys.argv[1:] or SETTINGS:
        setting = SETTINGS[name]
        with quota(setting.quota) if setting.quota else nullcontext(list[str]()) as enter:
            with tempfile.TemporaryDirectory() as home:
                print(f"{name}: worst error {worst_error(name, setting, [*enter, *setting.prefix], Path(home)):.2f}")


if __name__ == "__main__":
    main()
