"""Times `up` and `down` through real sshd. See docs/performance.md."""

from __future__ import annotations

import sys
import time

from ssh_lab import CONFIG, SshLab

HOSTS = 16


def main() -> None:
    addresses = {f"n{number}": f"10.1.0.{number + 2}" for number in range(HOSTS + 1)}
    for rate in ("1Gbit", "100Mbit"):
        with SshLab(f'host_rate = "{rate}"\n[[site]]\nname = "a"\nhosts = "n[0-{HOSTS}]"\n', addresses) as lab:
            copy = f'for n in $(seq {HOSTS}); do ssh -F {CONFIG} n$n "cat >~/copy" <$(command -v isobar) & done; wait'
            steps = {"up": f"isobar up 'n[1-{HOSTS}]' -F {CONFIG}",
                     "up again": f"isobar up 'n[1-{HOSTS}]' -F {CONFIG}",
                     "down": "isobar down"}
            if "copy" in sys.argv[1:]:
                steps["only copying the program to all at once"] = copy
            for name, script in steps.items():
                start = time.monotonic()
                lab.shell("n0", script)
                print(f"{rate} links, {name}: {time.monotonic() - start:.1f} s", flush=True)


if __name__ == "__main__":
    main()
