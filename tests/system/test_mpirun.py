"""Real Open MPI, started through the agents of a lab."""

import subprocess
from pathlib import Path

import pytest
from conftest import assert_refused, eventually, skip_without_namespaces
from lab import Lab

skip_without_namespaces()

# The names say nothing of the sites.
SITES = """
host_rate = "100Mbit"
[[site]]
name = "west"
hosts = "n1,n3"
[[site]]
name = "east"
hosts = "n2,n4,n5"
[[link]]
between = ["west", "east"]
rate = "20Mbit"
delay = "3ms"
"""
OPTIONS = ("--", "--allow-run-as-root", "--mca", "mpi_yield_when_idle", "1")


@pytest.fixture(scope="module")
def lab():
    with Lab(SITES, "n1") as made:
        made.run("n1", "isobar", "survey")
        yield made


def test_ranks_follow_the_map_and_reach_one_another(lab, tmp_path):
    subprocess.run(["mpicc", Path(__file__).with_name("ring.c"), "-o", tmp_path / "ring"], check=True)
    # A second interface with the same address on each host, as Docker makes.
    for host in ("n2", "n3"):
        lab.shell(host, "ip link add docker0 type bridge && ip addr add 172.17.0.1/16 dev docker0 && ip link set docker0 up")
    assert [host["name"] for host in lab.json("mpirun", "-n", "3", "--per-host", "1")["hosts"]] == ["n2", "n4", "n5"]
    assert lab.run("n1", "isobar", "mpirun", "-w", "n4", "-n", "1", "--format", "mpich").stdout == "n4:1\n"
    assert_refused(lab.run("n1", "isobar", "mpirun", "-n", "6", "--per-host", "1", check=False), "5 free slots")

    hostfile = lab.run("n1", "isobar", "mpirun", "--per-host", "1").stdout.splitlines()
    assert hostfile == ["# Use with: --mca btl_tcp_if_include 10.0.0.0/14"] + [f"n{n} slots=1" for n in (1, 3, 2, 4, 5)]
    done = lab.run("n4", "isobar", "mpirun", "--per-host", "1", *OPTIONS, str(tmp_path / "ring"))
    assert sorted(done.stdout.splitlines()) == [f"{rank} n{n} 6" for rank, n in enumerate((1, 3, 2, 4, 5))]
    assert any("orted" in "".join(entry["words"]) for entry in lab.json("audit", "n5")["entries"])


def test_status_comes_back_and_ranks_end_with_their_caller(lab):
    assert lab.run("n1", "isobar", "mpirun", "-n", "1", "-w", "n2", *OPTIONS, "sh", "-c", "exit 7", check=False).returncode == 7
    script = f"isobar mpirun -n 1 -w n2 {' '.join(OPTIONS)} sleep 31415 & until pgrep -fx 'sleep 31415'; do sleep 0.1; done; kill -9 $!"
    lab.shell("n1", f"({script}) >/dev/null 2>&1")
    eventually(lambda: lab.run("n2", "pgrep", "-fx", "sleep 31415", check=False).returncode == 1)
