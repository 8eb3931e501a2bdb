"""Who may run what, as the agent itself decides it."""

import os
import shutil
import subprocess
import time

import pytest
from conftest import assert_refused, eventually
from lab import BUILD

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only a root agent switches accounts")
LOOPBACK = ("--listen", "127.0.0.1:0")


def open_host(grid, name, *flags):
    """One that takes every user's work, whichever account the tests run as."""
    return grid.add_host(name, "--allow-user", "everyone", *flags)


def credentials(home):
    return home.path / "user" / "credentials"


def test_only_a_user_with_the_right_gets_past_the_agent(grid):
    target = open_host(grid, "n2")
    (key,) = (host["key"] for host in grid.founder.json("hosts", "n2")["hosts"])
    runner = credentials(grid.add_user("runner", "run"))

    def forge(trick, signer, carrier=None):
        words = [BUILD / "bin" / "forger", trick, signer, carrier or signer, target.address, key, "true"]
        return subprocess.run(words, capture_output=True, text=True, timeout=60).stdout

    assert forge("none", runner) == forge("lend", runner, runner) == "ran\n"
    assert forge("replay", runner).startswith("ran\nthe signed request has already been used")
    assert "has expired" in forge("expire", runner)

    member = grid.add_host("n3")
    member.stop_agent()
    host_key = member.path / "hosts" / "n3" / "state.db"
    assert "not signed by a user" in forge("none", host_key)
    assert "not accepted" in forge("promote", host_key)

    reader = credentials(grid.add_user("reader", "read"))
    assert "lacks the 'run' right" in forge("none", reader)
    assert "lacks the 'run' right" in forge("lend", reader)
    assert "lacks the 'run' right" in forge("farm", reader)
    assert "with other credentials" in forge("farm", runner, reader)
    assert "not signed by a user" in forge("farm", runner, host_key)
    assert forge("farm", runner).startswith("ran\n" * 8 + "isobar: n2: the task has started here too often")
    assert "may not vouch" in forge("promote", reader)
    grid.home("narrow").output("login", grid.home("runner").output("delegate", "--rights", "read"))
    assert "cannot widen" in forge("lend", credentials(grid.home("narrow")))

    foreign = grid.home("foreign")
    foreign.start_agent("--name", "f1", *LOOPBACK)
    assert "another grid" in forge("none", credentials(foreign))
    assert "another grid" in forge("none", credentials(foreign), reader)

    grid.founder.output("revoke", "runner")
    assert "were revoked" in forge("none", runner)
    assert "were revoked" in forge("lend", runner, reader)

    log = grid.founder.json("audit", "n2")["entries"]
    assert [entry["user"] for entry in log if entry["words"] == ["true"] and not entry["refused"]] == ["runner"] * 3
    assert {entry["user"] for entry in grid.home("reader").json("audit", "n2")["entries"]} == {"reader"}


def test_revocation_ends_commands_and_reaches_a_host_that_was_off(grid):
    open_host(grid, "n2")
    sleeper = open_host(grid, "n3")
    user = grid.add_user("runner", "run")
    command = user.start("run", "-n", "-w", "n2", "--", "sh", "-c", "echo on; sleep 100", stdout=subprocess.PIPE)
    command.stdout.readline()
    sleeper.kill_agent()
    assert grid.founder.json("revoke", "runner")["unreached"] == ["n3"]
    assert command.wait(10) != 0
    sleeper.start_agent()
    eventually(lambda: any(each["revoked"] for each in sleeper.json("users")["users"]))
    assert_refused(user.run("hosts"), "were revoked")

    grid.founder.output("revoke", "n3")
    assert "n3" not in grid.founder.states()
    eventually(lambda: sleeper.states()["n1"] != "alive")
    assert_refused(grid.founder.run("revoke", "admin"), "founder cannot be revoked")


def test_delegation_narrows_and_expires(grid):
    open_host(grid, "n2")
    helper = grid.home("helper")
    helper.output("login", grid.founder.output("delegate", "--rights", "run", "-w", "n2", "--expires", "3s"))
    assert helper.output("run", "--", "printenv", "ISOBAR_HOST") == "n2"
    assert_refused(helper.run("run", "-w", "n1", "--", "true"), "this delegation from admin lacks")
    assert_refused(helper.run("invite"), "lacks the 'admin' right")
    assert_refused(helper.run("delegate", "--rights", "run", "-w", "n1"), "cannot widen")
    eventually(lambda: "have expired" in helper.run("run", "--", "true").stderr)


def test_groups_lists_and_virtual_clusters(grid):
    open_host(grid, "w1", "--site", "west")
    open_host(grid, "e1", "--site", "east")
    member, other = grid.add_user("member", "read"), grid.add_user("other", "run")
    grid.founder.output("group", "add", "team", "member")
    grid.founder.output("grant", "@team", "run", "--on", "/west")
    assert member.output("run", "--", "printenv", "ISOBAR_HOST") == "w1"
    assert_refused(member.run("run", "-w", "e1", "--", "true"), "lacks the 'run' right on e1")
    assert_refused(member.run("grant", "member", "run"), "lacks the 'admin' right")

    grid.founder.output("vcluster", "add", "course", "@east", "--users", "@team", "--for", "1h")
    assert member.output("run", "-w", "@course", "--", "printenv", "ISOBAR_HOST") == "e1"
    assert_refused(other.run("run", "-w", "e1", "--", "true"), "reserved as @course")
    assert_refused(grid.founder.run("vcluster", "add", "rival", "e1", "--users", "other", "--for", "1h"), "is reserved")
    grid.founder.output("vcluster", "remove", "course")
    other.output("run", "-w", "e1", "--", "true")
    grid.founder.output("group", "remove", "team", "member")
    assert_refused(member.run("run", "-w", "w1", "--", "true"), "lacks the 'run' right")


def test_owners_limits_bind_the_admin_and_outlast_a_restart(grid):
    host = grid.add_host("n2", "--max-commands", "1", "--max-time", "2s", "--max-memory", "1GiB", "--nice", "19")
    host.stop_agent()
    host.start_agent()
    eventually(lambda: grid.founder.states()["n2"] == "alive")
    assert grid.founder.output("run", "-w", "n2", "--", "sh", "-c", "ulimit -Hv; nice").split() == ["1048576", "19"]
    stray = grid.founder.output("run", "-w", "n2", "--", "sh", "-c", "sleep 100 >/dev/null 2>&1 & echo $!")
    eventually(lambda: not os.path.exists(f"/proc/{stray}/exe"))
    slow = grid.founder.start("run", "-n", "-w", "n2", "--", "sh", "-c", "echo on; sleep 100",
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    slow.stdout.readline()
    assert_refused(grid.founder.run("run", "-w", "n2", "--", "true"), "only 1 command at once")
    assert b"allows a command 2 s" in slow.communicate(timeout=20)[1]


@as_root
def test_a_second_user_never_runs_as_root(grid):
    def uid(home):
        return int(home.output("run", "-w", "n1", "--", "id", "-u"))

    deputy, guest = grid.add_user("deputy", "admin"), grid.add_user("guest", "run")
    assert uid(grid.founder) == 0
    assert len({0, uid(deputy), uid(guest)}) == 3
    assert "NoNewPrivs:\t1" in guest.output("run", "--", "cat", "/proc/self/status")
    before = uid(guest)
    grid.founder.stop_agent()
    grid.founder.start_agent()
    assert uid(guest) == before

    grid.home("namesake").output("login", deputy.output("invite", "--user", "admin", "--rights", "run"))
    assert_refused(grid.home("namesake").run("run", "--", "id", "-u"), "another user named admin")

    owned = grid.home("n2")
    owned.start_agent("--name", "n2", *LOOPBACK, "--join", deputy.output("invite"))
    eventually(lambda: deputy.states().get("n2") == "alive")
    grid.home("third").output("login", deputy.output("invite", "--user", "third", "--rights", "admin"))
    grid.home("double").output("login", grid.home("third").output("invite", "--user", "deputy", "--rights", "run"))
    assert deputy.output("run", "-w", "n2", "--", "id", "-u") == "0"
    assert_refused(grid.home("double").run("run", "-w", "n2", "--", "id", "-u"), "another user named deputy")


def test_a_backup_of_the_founder_joins_but_does_not_found_again(grid):
    grid.add_host("n2")
    restored = grid.home("restored")
    shutil.copytree(grid.founder.path / "user", restored.path / "user")
    grid.founder.kill_agent()
    eventually(lambda: grid.home("n2").states()["n1"] == "dead")
    assert_refused(restored.run("agent", *LOOPBACK), "holds credentials for an existing grid")
    restored.output("revoke", "n1")
    restored.start_agent("--name", "n3", *LOOPBACK, "--join", restored.output("invite"))
    eventually(lambda: restored.states() == {"n2": "alive", "n3": "alive"})
    assert restored.output("run", "-w", "n2", "--", "echo", "owner") == "owner"


def test_grid_goes_on_without_its_founder_and_renews_certificates(grid):
    def expiry(name):
        return next(host["certificate_expires_at_s"] for host in deputy.json("gossip")["hosts"] if host["name"] == name)

    deputy = grid.add_user("deputy", "admin", open_host(grid, "n2"))
    third = open_host(grid, "n3")
    grid.founder.kill_agent()
    eventually(lambda: deputy.states()["n1"] == "dead")
    grid.home("n4").start_agent("--name", "n4", *LOOPBACK, "--join", deputy.output("invite"))
    eventually(lambda: third.states().get("n4") == "alive")
    assert deputy.output("run", "-w", "n4", "--", "echo", "on") == "on"
    deputy.json("probe", "n3", "n4")

    deputy.output("issuer", "lifetime", "5s")
    first = eventually(lambda: expiry("n3") < time.time() + 6 and expiry("n3"))
    eventually(lambda: expiry("n3") > first)
    lapses = expiry("n3") + 2
    third.stop_agent()
    eventually(lambda: time.time() > lapses)
    third.start_agent()
    eventually(lambda: deputy.states()["n3"] == "alive")
    assert deputy.output("run", "-w", "n3", "--", "echo", "back") == "back"


def test_revoking_an_admin_keeps_the_hosts_that_they_signed(grid):
    deputy = grid.add_user("deputy", "admin", grid.add_host("n2"))
    deputy.output("issuer", "add", "n2")
    third = grid.home("n3")
    third.start_agent("--name", "n3", *LOOPBACK, "--allow-user", "admin", "--join", deputy.output("invite"))
    grid.home("friend").output("login", deputy.output("invite", "--user", "friend"))
    spare = deputy.output("invite")
    eventually(lambda: grid.founder.states().get("n3") == "alive")
    grid.founder.output("revoke", "deputy")
    assert_refused(grid.home("friend").run("hosts"), "were revoked")
    assert_refused(grid.home("n4").run("agent", "--name", "n4", *LOOPBACK, "--join", spare), "not an issuer")
    assert grid.founder.json("issuer", "list")["issuers"] == ["n1"]
    assert grid.founder.output("run", "-w", "n3", "--", "echo", "kept") == "kept"
