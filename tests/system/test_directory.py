import subprocess

import pytest
from conftest import assert_refused, eventually


@pytest.fixture
def sites(grid):
    grid.add_host("g1", "--site", "lyon", "--cluster", "gpu", "--property", "card=a100")
    grid.add_host("l1", "--site", "lyon")
    grid.add_host("o1", "--site", "oslo")
    return grid


def test_one_selector_serves_every_command(sites):
    admin = sites.founder
    admin.output("set", "lyon", "tier=gold", "note=a 'b' $(c)")
    admin.output("alias", "add", "far", "/lyon/gpu", "o1")
    eventually(lambda: sites.home("o1").run("hosts", "--names", "@far", "--where", "tier == gold").stdout == "g1\n")
    assert admin.json("hosts", "l1")["hosts"][0]["properties"] == {"tier": "gold", "note": "a 'b' $(c)"}
    assert admin.output("run", "--where", "card", "--", "printenv", "ISOBAR_HOST") == "g1"
    assert [host["name"] for host in admin.json("run", "-a", "--where", "tier", "--", "true")["hosts"]] == ["g1", "l1"]
    assert admin.json("survey", "--dry-run", "--where", 'site == "lyon"')["hosts"] == ["g1", "l1"]
    paths = [domain["path"] for domain in admin.json("domains", "--where", "card == a100 and hosts > 1")["domains"]]
    assert paths == ["/", "/lyon", "@far"]

    assert_refused(admin.run("set", "g1", "card=none"), "the owner of g1 has set card")
    assert_refused(admin.run("set", "g1", "cpus=1"), "built in")
    assert_refused(admin.run("hosts", "--where", "teir == gold"), "nothing has a property named 'teir'")
    admin.output("unset", "/lyon", "tier")
    admin.kill_agent()
    admin.start_agent()
    assert admin.json("hosts", "l1")["hosts"][0]["properties"] == {"note": "a 'b' $(c)"}


def test_lookup_widens_until_it_finds(sites):
    def found(*flags):
        done = sites.home("g1").run("find", "db*", *flags)
        return [line.split()[1] for line in done.stdout.splitlines()[1:]]

    sites.founder.output("register", "db", "port=5432", "--on", "o1")
    eventually(lambda: found() == ["o1"])
    assert found("--scope", "site") == []
    sites.home("l1").output("register", "db2", "port=6543")
    eventually(lambda: found() == ["l1"])
    assert found("--all") == ["l1", "o1"]
    assert found("--where", "port < 6000 and site == oslo") == ["o1"]
    assert_refused(sites.home("o1").run("register", "db"), "someone else")

    holder = sites.home("g1").start("register", "db3", "--", "cat", stdin=subprocess.PIPE)
    eventually(lambda: found() == ["g1"])
    holder.kill()
    holder.communicate()
    sites.home("l1").output("unregister", "db2")
    sites.home("o1").kill_agent()
    sites.home("o1").start_agent()
    eventually(lambda: found("--all") == ["o1"])
