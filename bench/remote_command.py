"""Times one remote command beside ssh with ControlMaster. See docs/performance.md."""

from __future__ import annotations

import json
from statistics import median

from ssh_lab import CONFIG, SshLab

SSH = f"ssh -F {CONFIG} -S /run/home/master"
CONTENDERS = {"isobar run -w": "isobar run -w n1 -- true",
              "isobar run, on the best host": "isobar run --where 'name == n1' -- true",
              "ssh with ControlMaster": f"{SSH} n1 true",
              "a local true": "true"}
ROUNDS = 5


def main() -> None:
    with SshLab('[[site]]\nname = "a"\nhosts = "n[0-1]"\n', {"n0": "10.1.0.2", "n1": "10.1.0.3"}) as lab:
        lab.shell("n0", f"isobar up n1 -F {CONFIG} && {SSH} -M -N -f n1 >/dev/null 2>&1")
        times: dict[str, list[float]] = {name: [] for name in CONTENDERS}
        for _ in range(ROUNDS):
            lab.run("n0", "hyperfine", "-N", "--warmup=5", "--runs=60", "--export-json=/run/home/times", *CONTENDERS.values())
            for name, result in zip(CONTENDERS, json.loads(lab.run("n0", "cat", "/run/home/times").stdout)["results"]):
                times[name] += result["times"]
        for name, values in times.items():
            ratio = median(values) / median(times["ssh with ControlMaster"])
            print(f"{name}: median {1000 * median(values):.2f} ms, {ratio:.2f} of ssh")


if __name__ == "__main__":
    main()
