"""Copies across a lab's shaped links, sites and NAT."""

import json
import subprocess

from conftest import eventually, skip_without_namespaces
from lab import Lab
from pytest import approx

skip_without_namespaces()

SITES = """
host_rate = "100Mbit"
[[site]]
name = "a"
hosts = "a[1-2]"
[[site]]
name = "b"
hosts = "b[1-3]"
[[link]]
between = ["a", "b"]
rate = "40Mbit"
"""

HIDDEN = """
[[site]]
name = "open"
hosts = "g1"
[[site]]
name = "west"
hosts = "w1"
nat = true
[[site]]
name = "east"
hosts = "e1"
nat = true
[[link]]
between = ["west", "open"]
[[link]]
between = ["east", "open"]
delay = "10ms"
"""

HOMES = "/run/isobar-lab/hosts"


def make_file(lab, host, megabytes):
    lab.shell(host, f"head -c {megabytes}000000 /dev/urandom >/run/home/file")


def holders(lab, source, path):
    script = f"cd {HOMES}; for host in *; do cmp -s {source}/file $host/{path} && echo $host; done"
    return lab.shell(source, script, check=False).stdout.split()


def start_copy(lab, *words):
    return subprocess.Popen(lab.command("a1", "isobar", "--json", "cp", *words), stdout=subprocess.PIPE, text=True)


def test_broadcast_crosses_the_uplink_once_and_outlives_its_relays():
    def uplink_bytes():
        return json.loads(lab.run("a", "ip", "-j", "-s", "link", "show", "link1").stdout)[0]["stats64"]["tx"]["bytes"]

    with Lab(SITES, "a1") as lab:
        make_file(lab, "a1", 6)
        before = uplink_bytes()
        lab.json("cp", "/run/home/file", "b1,a2,b[2-3]:first")
        assert uplink_bytes() - before < 1.15 * 6e6
        assert holders(lab, "a1", "first") == ["a2", "b1", "b2", "b3"]

        lab.shell("a1", f"mkdir {HOMES}/a2/disk {HOMES}/b1/disk {HOMES}/b2/disk {HOMES}/b3/disk")
        lab.shell("a1", "isobar run -w a2 -- mount -t tmpfs -o size=1m small /run/home/disk")
        with start_copy(lab, "/run/home/file", "a2,b[1-3]:disk/") as copy:
            eventually(lambda: lab.shell("b1", "find /run/home/disk -size +2M").stdout)
            lab.shell("b1", "kill -9 $(cat /run/home/agent.pid)")
            report = json.load(copy.stdout)
        assert copy.returncode == 1
        assert holders(lab, "a1", "disk/file") == ["b2", "b3"]
        full, lost = (error["cause"] for error in report["errors"])
        assert full.startswith("a2") and "No space left" in full and "b1" in lost
        assert lab.shell("a1", "isobar run -w a2 -- ls -A /run/home/disk").stdout == ""
        assert report["sent_bytes"] < 1.5 * 6e6

        lab.shell("a1", "mkdir /run/home/many; cd /run/home/many; split -b 100k ../file")
        overflow = lab.run("a1", "isobar", "cp", "-r", "/run/home/many/", "a2:disk", check=False)
        assert overflow.returncode == 1 and overflow.stderr.count("No space left") == 1
        assert ".isobar" not in lab.shell("a1", "isobar run -w a2 -- ls -A /run/home/disk").stdout


def test_copy_is_predicted_booked_and_learnt_from():
    def cost():
        return lab.json("cost", "a2:b2:1MB")["duration_s"]

    with Lab(SITES, "a1") as lab:
        lab.json("survey", "a[1-2],b[1-2]")
        make_file(lab, "a1", 8)
        idle = cost()
        lab.shell("a", "tc qdisc change dev link1 root tbf rate 20Mbit burst 16kb latency 20ms")
        with start_copy(lab, "/run/home/file", "b1:") as copy:
            eventually(lambda: cost() > 1.5 * idle and copy.poll() is None)
            report = json.load(copy.stdout)
        assert report["predicted_s"] == approx(8 * idle, rel=0.15)
        eventually(lambda: cost() == approx(report["duration_s"] / 8, rel=0.15))
        assert lab.json("history", "b1", "copy/actual_s")["points"][0]["value"] == approx(report["duration_s"])


def test_long_fat_path_gets_more_streams():
    far = '[[site]]\nname = "a"\nhosts = "a1"\n[[site]]\nname = "b"\nhosts = "b1"\n'
    with Lab(far + '[[link]]\nbetween = ["a", "b"]\ndelay = "50ms"\n', "a1") as lab:
        make_file(lab, "a1", 90)
        assert lab.json("cp", "/run/home/file", "b1:far")["copies"][0]["streams"] > 1
        assert holders(lab, "a1", "far") == ["b1"]


def test_hosts_behind_nat_copy_through_a_gateway():
    with Lab(HIDDEN, "g1") as lab:
        make_file(lab, "w1", 3)
        eventually(lambda: all(host["gateways"] for host in lab.json("hosts", "w1,e1", host="w1")["hosts"]))
        lab.json("cp", "w1:file", "e1:across")
        lab.json("cp", "e1:across", "/run/home/back", host="w1")
        lab.json("cp", "/run/home/back", "e1,g1:last", host="w1")
        assert holders(lab, "w1", "last") == ["e1", "g1"]
