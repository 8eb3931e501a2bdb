"""Busy processes, a CPU quota, and the share of a core that a new process really gets."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

SPIN = """
import sys, time
start, used = time.monotonic(), time.process_time()
while time.monotonic() - start < float(sys.argv[1]): pass
print((time.process_time() - used) / (time.monotonic() - start))
"""


@contextmanager
def running(command: list[str], home: Path | None = None, own_session: bool = False) -> Iterator[int]:
    """Gives the id of a process that lives as long as the block."""
    environment = {**os.environ, "ISOBAR_HOME": str(home)} if home else None
    with subprocess.Popen(command, env=environment, start_new_session=own_session, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.kill()


@contextmanager
def busy(prefix: list[str], nicenesses: list[int], own_sessions: bool = False) -> Iterator[None]:
    with ExitStack() as stack:
        for niceness in nicenesses:
            spin = ["nice", "-n", str(niceness), sys.executable, "-S", "-c", SPIN, "120"]
            stack.enter_context(running([*prefix, *spin], own_session=own_sessions))
        yield


def real_share(prefix: list[str], seconds: float) -> float:
    return float(subprocess.check_output([*prefix, sys.executable, "-S", "-c", SPIN, str(seconds)]))


@contextmanager
def quota(cores: float) -> Iterator[list[str]]:
    """Gives the words that start a command under the quota. Raises OSError without the right to make one."""
    root = Path("/sys/fs/cgroup")
    is_version_1 = (root / "cpu" / "cpu.cfs_quota_us").exists()
    group = (root / "cpu" if is_version_1 else root) / f"isobar-bench-{os.getpid()}"
    group.mkdir()
    try:
        with (group / ("cpu.cfs_quota_us" if is_version_1 else "cpu.max")).open("r+") as limit:
            limit.write(str(round(cores * 100_000)))
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(group / "cgroup.procs")]
    finally:
        group.rmdir()
