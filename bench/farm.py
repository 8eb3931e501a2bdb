"""Times `isobar farm` beside xargs and GNU parallel. See docs/performance.md.

Usage: farm.py empty|million|data|losses
"""

from __future__ import annotations

import subprocess
import sys
import time
from statistics import median

from copying import ALONE, MAKE_TREE, link, make_file, seconds, site, start_grid
from lab import Lab
from ssh_lab import CONFIG, SshLab

PARALLEL = "HOME=/run/home parallel --will-cite"


def agent_of(lab: Lab, host: str) -> str:
    return lab.shell(host, "ss -Hltnp sport 7447 | grep -o 'pid=[0-9]*' | head -1 | cut -c5-").stdout.strip()


def empty() -> None:
    with Lab(ALONE, "a1") as lab:
        for count, rounds in ((1, 21), (5000, 5)):
            contenders = {"xargs": "xargs -P2 -n1", "isobar": "isobar farm -j2"}
            times: dict[str, list[float]] = {name: [] for name in contenders}
            for _ in range(rounds):
                for name, program in contenders.items():
                    times[name].append(seconds(lab, f"seq {count} | {program} /bin/true"))
            times["parallel"] = [seconds(lab, f"seq {count} | {PARALLEL} -j2 /bin/true")]
            print(count, ", ".join(f"{name} {median(taken):.3f} s" for name, taken in times.items()))


def million() -> None:
    with Lab(ALONE, "a1") as lab:
        script = "seq 1000000 | isobar farm -j2 'sleep 100; echo' & echo $! >/run/home/caller; wait"
        began = time.monotonic()
        with subprocess.Popen(lab.command("a1", "sh", "-c", script)):
            while not any(job["has_all_tasks"] for job in lab.json("jobs")["jobs"]):
                time.sleep(0.2)
            print(f"{lab.json('jobs')['jobs'][0]['tasks']} tasks queued in {time.monotonic() - began:.1f} s")
            for name, process in (("caller", "$(cat /run/home/caller)"), ("agent", agent_of(lab, "a1"))):
                print(name, lab.shell("a1", f"grep VmHWM /proc/{process}/status").stdout.strip())
            lab.shell("a1", "kill $(cat /run/home/caller)")


def data() -> None:
    sites = {"a": 3, "b": 4, "c": 3}
    toml = 'host_rate = "300Mbit"\n' + "".join(site(name, f"{name}[1-{count}]") for name, count in sites.items())
    toml += link("a", "b", 100, 3) + link("a", "c", 30, 10)
    addresses = {f"{name}{n}": f"10.{k}.0.{n + 1}" for k, (name, count) in enumerate(sites.items(), 1)
                 for n in range(1, count + 1)}
    workers = list(addresses)[1:]
    ssh = f"ssh -F {CONFIG} -o ControlMaster=auto -o ControlPath=/run/home/%h -o ControlPersist=300"
    # The hosts share two cores, so sleeping stands for computing.
    task = "--trc {}.sum 'cat {} file 2>/dev/null | cksum > {}.sum; sleep 0.5' ::: tree/0/*[0-9]"
    with SshLab(toml, addresses) as lab:
        start_grid(lab, list(addresses))
        lab.json("survey")
        for host in workers:
            lab.shell("a1", f"{ssh} -fN {host} >/dev/null 2>&1")
        for shared in ("--basefile file", ""):
            lab.shell("a1", "rm -rf /run/home/tree")
            lab.run("a1", "python3", "-c", MAKE_TREE, "/run/home/tree", "60", "2000000")
            make_file(lab, 20 * 10**6)
            sums = []
            for name, program in (("isobar", "isobar farm"), ("parallel", f"{PARALLEL} --ssh '{ssh}'")):
                taken = seconds(lab, f"{program} -S {','.join(f'2/{host}' for host in workers)} {shared} {task}")
                sums.append(lab.shell("a1", "cd /run/home/tree/0; cat *.sum; rm *.sum").stdout)
                print(f"{'with' if shared else 'without'} a shared input: {name} {taken:.2f} s")
            assert sums[0] == sums[1] and len(sums[0].splitlines()) == 60


def losses() -> None:
    for how, script in (("killed", "kill -9 {}"), ("frozen", "kill -STOP {}")):
        with Lab(site("a", "a[1-5]"), "a1") as lab:
            began = time.monotonic()
            words = ["isobar", "farm", "-k", "-j2", "sleep 0.2; echo", ":::", *map(str, range(300))]
            with subprocess.Popen(lab.command("a1", *words), stdout=subprocess.PIPE, text=True) as farm:
                for host in ("a4", "a5"):
                    time.sleep(1.5)
                    lab.shell(host, script.format(agent_of(lab, host)))
                assert farm.communicate()[0].split() == words[6:] and farm.returncode == 0
            print(f"two of five hosts {how}: all output once and in order in {time.monotonic() - began:.1f} s")


if __name__ == "__main__":
    {"empty": empty, "million": million, "data": data, "losses": losses}[sys.argv[1]]()
