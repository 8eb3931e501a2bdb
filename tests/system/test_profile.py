"""Profiles of a program whose needs are known."""

import sys

import pytest
from conftest import assert_refused

# It takes n MB, and computes for n ms; on n2, for three times as long.
WORK = """
import os, sys, time
n = int(sys.argv[1])
assert n != 13, "unlucky"
held = b"x" * (n * 1_000_000)
while time.process_time() < n / 1000 * (3 if os.environ["ISOBAR_HOST"] == "n2" else 1):
    pass
"""


def test_a_profile_predicts_places_and_learns(grid, tmp_path):
    (tmp_path / "work.py").write_text(WORK)
    work = (sys.executable, "-IS", str(tmp_path / "work.py"))
    grid.add_host("n2", "--property", "kind=slow")
    elsewhere = grid.add_user("admin", "run", grid.add_host("n3", "--property", "kind=new"))
    made = grid.founder.json("profile", "--name", "work", "-w", "n[1-2]", "--size", "100,150,200", "--repeat", "1", "--", *work, "{}")
    assert len(made["profiles"]) == 2

    explain = lambda size: {host["name"]: host for host in elsewhere.json("run", "--explain", "--", *work, size)["hosts"]}
    hosts = explain("170")
    assert hosts["n1"]["cpu_s"] == pytest.approx(0.17, rel=0.2) and hosts["n2"]["cpu_s"] == pytest.approx(0.51, rel=0.2)
    assert hosts["n3"]["cpu_s"] is None and explain("many")["n1"]["cpu_s"] is None
    (ran,) = elsewhere.json("run", "-x", "n3", "--", *work, "170")["hosts"]
    assert ran["name"] == "n1" or hosts["n1"]["finish_s"] > hosts["n2"]["finish_s"] / 2
    assert ran["memory_bytes"] > 170e6
    listed = lambda: {profile["kind"]: profile["observations"] for profile in grid.founder.json("profile", "list")["profiles"]}
    assert sorted(map(len, listed().values())) == [3, 4]
    elsewhere.output("run", "-w", "n3", "--", *work, "120")
    assert "new" in listed() and explain("170")["n3"]["cpu_s"] == pytest.approx(0.17, rel=0.2)

    assert elsewhere.json("farm", "--explain", "-w", "n2", *work, ":::", "170")["hosts"][0]["cpu_s"] == pytest.approx(0.51, rel=0.2)
    elsewhere.output("farm", "-w", "n2", *work, ":::", "60")
    assert [60] in [seen["sizes"] for seen in listed()["slow"]]

    composed = elsewhere.json("profile", "compose", "2 * work(170)@n2")
    assert composed["duration_s"] >= 0.8 and composed["communicating_s"] == 0
    assert_refused(elsewhere.run("profile", "compose", "n1:n2:1MB"), "isobar survey")
    assert_refused(elsewhere.run("profile", "compose", "work(1, 2)@n1"), "work(n)")
    assert_refused(elsewhere.run("profile", "--name", "work", "--size", "1", "--", "echo", "{}"), "another command")
    assert grid.add_user("other", "run").json("profile", "list")["profiles"] == []
    elsewhere.output("profile", "forget", "work")
    assert grid.founder.json("profile", "list")["profiles"] == []

    assert_refused(grid.founder.run("profile", "-w", "n1", "--size", "13", "--", *work, "{}"), "unlucky")
    assert_refused(grid.founder.run("profile", "--size", "1..9", "--", "true"), "{n}")
    assert_refused(grid.founder.run("profile", "--size", "9..1", "--", "echo", "{}"), "do not rise")
