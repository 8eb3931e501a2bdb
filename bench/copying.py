"""Times `isobar cp` beside scp, rsync, tar and clush. See docs/copying.md.

Usage: copying.py loopback|shaped|broadcast|limits|named|reserved
"""

from __future__ import annotations

import json
import sys
import tempfile
import time
from statistics import median

from lab import Lab
from ssh_lab import CONFIG, SshLab

HOMES = "/run/isobar-lab/hosts"
SSH = f"ssh -F {CONFIG} -c aes128-gcm@openssh.com"
GOODPUT_SHARE = 1448 / 1514
MAKE_TREE = """
import os, sys
for number in range(int(sys.argv[2])):
    folder = f"{sys.argv[1]}/{number // 100}"
    os.makedirs(folder, exist_ok=True)
    with open(f"{folder}/{number}", "wb") as file:
        file.write(os.urandom(int(sys.argv[3])))
"""
# A virtual machine takes back large runs of free memory, and touching them again is slow. Leaving a page in use
# between every few keeps them warm for all contenders.
WARM_MEMORY = """
import os
with open("/run/home/warm", "wb", 0) as warm, open("/run/home/pins", "wb", 0) as pins:
    for _ in range(6000):
        warm.write(bytes(256 << 10))
        pins.write(bytes(4096))
os.remove("/run/home/warm")
"""
ALONE = '[[site]]\nname = "a"\nhosts = "a1"\n'


def site(name: str, hosts: str = "") -> str:
    return f'[[site]]\nname = "{name}"\n' + (f'hosts = "{hosts}"\n' if hosts else "")


def link(one: str, other: str, megabits: int, delay_ms: float = 0) -> str:
    delay = f'delay = "{delay_ms}ms"\n' if delay_ms else ""
    return f'[[link]]\nbetween = ["{one}", "{other}"]\nrate = "{megabits}Mbit"\n{delay}'


def seconds(lab: Lab, script: str) -> float:
    timed = lab.run(lab.first_host, "bash", "-ec", f"cd /run/home; TIMEFORMAT=%R; time ({script}) >/dev/null")
    return float(timed.stderr.split()[-1])


def make_file(lab: Lab, size: int) -> None:
    lab.shell(lab.first_host, f"head -c {size} /dev/urandom >/run/home/file")


def start_grid(lab: Lab, hosts: list[str], loopback: bool = False) -> None:
    """Agents beside the lab's sshds. On loopback all run on the first host."""
    for host in hosts:
        join = "" if host == hosts[0] else "--join " + lab.run(hosts[0], "isobar", "invite").stdout.strip()
        own = f"ISOBAR_HOME=/run/home/{host}" if loopback and join else ""
        listen = "--listen 127.0.0.1:0" if loopback else ""
        log = f"/run/home/{host}.log"
        lab.shell(hosts[0] if loopback else host,
                  f"{own} isobar agent --name {host} {listen} {join} >{log} 2>&1 &\n"
                  f"timeout 20 sh -c 'until grep -qs listening {log}; do sleep 0.05; done'")
    time.sleep(3)


def loopback() -> None:
    with SshLab(ALONE, {"a1": "127.0.0.1"}) as lab:
        start_grid(lab, ["a1", "far"], loopback=True)
        make_file(lab, 1 << 30)
        lab.run("a1", "python3", "-c", MAKE_TREE, "/run/home/tree", "20000", "4096")
        lab.run("a1", "python3", "-c", WARM_MEMORY)
        for name in ("file", "tree"):
            contenders = {
                "isobar": f"isobar cp -r {name} far:/run/home/out/",
                "scp": f"scp -qr -F {CONFIG} -c aes128-gcm@openssh.com {name} a1:/run/home/out/",
                "rsync": f"rsync -a -e '{SSH}' {name} a1:/run/home/out/",
                "tar": f"tar -cf - {name} | {SSH} a1 tar -C /run/home/out -xf -",
            }
            times: dict[str, list[float]] = {contender: [] for contender in contenders}
            for turn in range(4):
                for contender, script in contenders.items():
                    if contender == "scp" and name == "tree" and turn != 1:
                        continue
                    lab.shell("a1", f"cd /run/home; rm -rf out; mkdir out")
                    taken = seconds(lab, script)
                    if turn == 0:
                        lab.shell("a1", f"cd /run/home; diff -r {name} out/{name}")
                    else:
                        times[contender].append(taken)
            print(name, ", ".join(f"{contender} {median(taken):.2f} s" for contender, taken in times.items()))


def shaped() -> None:
    for megabits, round_trip_ms, megabytes in ((100, 0, 60), (100, 50, 125), (100, 50, 350), (800, 50, 1000)):
        toml = site("a", "a1") + site("b", "b1") + link("a", "b", megabits, round_trip_ms / 2)
        with SshLab(toml, {"a1": "10.1.0.2", "b1": "10.2.0.2"}) as lab:
            start_grid(lab, ["a1", "b1"])
            make_file(lab, megabytes * 10**6)
            ideal = megabytes * 8 / (megabits * GOODPUT_SHARE)
            for name, script in (("isobar", "isobar cp file b1:ours"), ("scp", f"scp -q -F {CONFIG} file b1:/run/home/")):
                taken = seconds(lab, script)
                print(f"{megabits} Mbit/s, {round_trip_ms} ms: {name} {taken:.2f} s, {ideal / taken:.1%} of goodput")


def broadcast() -> None:
    rates = {"a": 100, "b": 60, "c": 80}
    toml = 'host_rate = "200Mbit"\n' + "".join(site(name, f"{name}[1-4]") for name in rates) + site("core")
    toml += "".join(link(name, "core", rate) for name, rate in rates.items())
    addresses = {f"{name}{n}": f"10.{k}.0.{n + 1}" for k, name in enumerate(rates, 1) for n in range(1, 5)}
    scp = f"scp -q -F {CONFIG} /run/home/file"

    def fan_out(name: str) -> str:
        return " ".join(f"{scp} {name}{n}:/run/home/ &" for n in (2, 3, 4)) + " wait"

    by_hand = f"({fan_out('a')}) & " + " ".join(
        f"({scp} {name}1:/run/home/; {SSH} {name}1 '{fan_out(name)}') &" for name in "bc") + " wait"
    ours = "isobar cp file a[2-4],b[1-4],c[1-4]:"
    with SshLab(toml, addresses) as lab:

        def carried() -> list[int]:
            shown = (lab.run("core", "ip", "-j", "-s", "link", "show", f"link{k}").stdout for k in (1, 2, 3))
            return [json.loads(text)[0]["stats64"][way]["bytes"] for text in shown for way in ("rx", "tx")]

        def trial(name: str, script: str, copies: int = 12) -> None:
            lab.shell("a1", f"rm -f {HOMES}/[bc]?/file {HOMES}/a[2-4]/file")
            before = carried()
            taken = seconds(lab, script)
            crossings = max(after - start for start, after in zip(before, carried())) * GOODPUT_SHARE / 60e6
            same = lab.shell("a1", f"for f in {HOMES}/*/file; do cmp $f /run/home/file && echo; done").stdout
            assert same == "\n" * copies
            print(f"{name}: {taken:.2f} s, busiest uplink crossed {crossings:.2f} times", flush=True)

        start_grid(lab, list(addresses))
        make_file(lab, 60 * 10**6)
        trial("one copy over the slowest path", "isobar cp file b1:", copies=2)
        trial("isobar, before a survey", ours)
        lab.json("survey")
        print(f"predicted: {lab.json('cost', '--broadcast', 'a1:a[2-4],b[1-4],c[1-4]:60MB')['duration_s']:.2f} s")
        trial("isobar", ours)
        trial("once per site, then by hand", by_hand)
        trial("clush --copy", f"clush -o '-F {CONFIG}' -w a[2-4],b[1-4],c[1-4] --copy file --dest /run/home/")


def star() -> Lab:
    """Site a, with 40 Mbit/s to b and 20 to c."""
    sites = site("a", "a[1-2]") + site("b", "b[1-2]") + site("c", "c[1-2]")
    return Lab('host_rate = "200Mbit"\n' + sites + link("a", "b", 40) + link("a", "c", 20), "a1")


def named() -> None:
    with star() as lab:
        lab.json("survey")
        make_file(lab, 30 * 10**6)
        lab.json("cp", "--where", 'name != "a1" and name != "a2"', "/run/home/file", "grid:/file")
        holders = lab.json("ls")["files"][0]["holders"]
        lab.json("cp", "/run/home/file", f"{holders[0]}:")
        print(f"from {holders[0]} alone: {seconds(lab, f'isobar cp {holders[0]}:file a2:one'):.2f} s")
        print(f"from {' and '.join(holders)}: {seconds(lab, 'isobar cp grid:/file a2:both'):.2f} s")
        lab.shell("a1", f"cmp /run/home/file {HOMES}/a2/both")
        lab.shell(holders[1], "kill -9 $(cat /run/home/agent.pid)")
        killed = time.monotonic()
        while len(set(lab.json("ls")["files"][0]["holders"]) - {holders[1]}) < 2:
            time.sleep(0.5)
        print(f"second replica restored {time.monotonic() - killed:.1f} s after its holder was killed")


def reserved() -> None:
    with star() as lab:
        lab.json("survey")
        make_file(lab, 30 * 10**6)
        lab.shell("a1", "cd /run/home; head -c 10000000 file >other; isobar cp other a2:")
        own = lab.json("reserve", "a1:b1", "--rate", "28Mbit", "--for", "1h")["id"]
        predicted = lab.json("cost", "a2:b2:10MB")["duration_s"]
        lab.shell("a1", f"cd /run/home; isobar --json cp a2:other b2: >other.json & "
                        f"isobar --json cp --reservation {own} file b1: >own.json; wait")
        taken = [json.loads(lab.shell("a1", f"cat /run/home/{name}.json").stdout)["duration_s"] for name in ("own", "other")]
        print(f"28 Mbit/s reserved: got {240 / taken[0]:.1f}; the other copy took {taken[1]:.2f} s, predicted {predicted:.2f} s")


def limits() -> None:
    with Lab(site("a", "a1") + site("b", "b1") + link("a", "b", 100), "a1") as lab:
        make_file(lab, 60 * 10**6)
        lab.shell("a1", f"""isobar cp /run/home/file b1: &
            until find {HOMES}/b1 -name '*.part' -size +42000000c | grep -q .; do sleep 0.01; done
            kill -9 $(cat {HOMES}/b1/agent.pid); wait""")
        lab.shell("b1", "isobar agent >/run/home/agent.log 2>&1 & sleep 3")
        lab.shell("a1", f"isobar cp /run/home/file b1: && cmp /run/home/file {HOMES}/b1/file")
        sent = json.loads(lab.run("a1", "ip", "-j", "-s", "link", "show", "eth0").stdout)[0]["stats64"]["tx"]["bytes"]
        print(f"receiver killed at 70%: {sent / 60e6:.2f} times the file was sent, headers included")

    with Lab(site("a", "a[1-2]"), "a1") as lab, tempfile.TemporaryDirectory() as disk:
        lab.shell("a1", "head -c 10G /dev/zero >/run/home/file")
        lab.run("a1", "python3", "-c", MAKE_TREE, "/run/home/tree", "200000", "0")
        for name in ("tree", "file"):
            taken = seconds(lab, f"isobar cp -r a1:{name} a2:{disk}")
            peaks = [lab.shell(host, "grep VmHWM /proc/$(cat /run/home/agent.pid)/status").stdout.split()[1]
                     for host in ("a1", "a2")]
            print(f"{name}: {taken:.1f} s, peak memory so far {peaks[0]} kB sending, {peaks[1]} kB receiving")


if __name__ == "__main__":
    {"loopback": loopback, "shaped": shaped, "broadcast": broadcast, "limits": limits, "named": named,
     "reserved": reserved}[sys.argv[1]]()
