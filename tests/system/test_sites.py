"""Grids that ssh brings up, across firewalls and NAT."""

import json
import os

import pytest
from conftest import eventually, skip_without_namespaces
from lab import Lab
from pytest import approx
from ssh_lab import CONFIG, SshLab

skip_without_namespaces()

FLAT = '[[site]]\nname = "a"\nhosts = "n[1-4]"\n'
ADDRESSES = {f"n{number}": f"10.1.0.{number + 1}" for number in range(1, 5)}
SSH = ("-F", CONFIG)

TWO_PRIVATE_SITES = """
host_rate = "100Mbit"
[[site]]
name = "west"
hosts = "w[1-2]"
nat = true
[[site]]
name = "east"
hosts = "e[1-2]"
nat = true
[[site]]
name = "open"
hosts = "g[1-2]"
[[link]]
between = ["west", "open"]
rate = "40Mbit"
[[link]]
between = ["east", "open"]
rate = "20Mbit"
"""


def by_name(document, key):
    return {host["name"]: host[key] for host in document["hosts"]}


def leftovers(lab):
    return lab.shell("n1", "find /run/isobar-lab/hosts /run/shared -name '.isobar*'; ps -o args= -C isobar | grep -E"
                     " ' (agent|install)'; ps -o args= -C ssh", check=False).stdout


def firewall(lab, host, rules):
    lab.shell(host, f"nft 'table inet wall {{ {rules} }}'")


ONLY_SSH_IN = "chain in { type filter hook input priority 0; iif eth0 ct state new tcp dport != 22 drop; };"
NOTHING_OUT = "chain out { type filter hook output priority 0; oif eth0 ct state new drop; };"


@pytest.mark.parametrize("is_walled", [False, True])
def test_hosts_pass_the_program_on_where_they_can(is_walled):
    addresses = {f"n{number}": f"10.1.0.{number + 1}" for number in range(1, 7)}
    with SshLab(FLAT.replace("1-4", "1-6"), addresses) as lab:
        for host in addresses if is_walled else []:
            firewall(lab, host, ONLY_SSH_IN.replace("!= 22 drop", "!= { 22, 7447 } reject"))
        assert set(by_name(lab.json("up", "n[2-6]", *SSH), "result").values()) == {"started"}
        counted = lambda host: json.loads(lab.run(host, "ip", "-s", "-j", "link", "show", "eth0").stdout)[0]["stats64"]
        assert (counted("n1")["tx"]["bytes"] / counted("n2")["rx"]["bytes"] > 4.5) == is_walled
        assert lab.shell("n1", "find /run/isobar-lab/hosts -name 'isobar-*.*'").stdout == ""


def test_up_again_and_down_with_a_shared_home():
    with SshLab(FLAT, ADDRESSES, {"n3": "/run/shared", "n4": "/run/shared"}) as lab:
        lab.shell("n1", "mkdir /run/shared; printf 'n2 slots=3\\nn[3-4]\\nn9\\n' >/run/hostfile; "
                  f"sed -i '1i Host n9\\n HostName 10.1.0.2\\n Port 9' {CONFIG}")
        done = lab.run("n1", "isobar", "--json", "up", "/run/hostfile", *SSH, "--site", "here", check=False)
        assert done.returncode == 1 and "n9: ssh: connect to host 10.1.0.2 port 9: Connection refused" in done.stderr
        assert by_name(json.loads(done.stdout), "result") == {**dict.fromkeys(ADDRESSES, "started"), "n9": "failed"}
        assert by_name(lab.json("hosts", "@here"), "slots")["n2"] == 3
        assert by_name(lab.json("run", "-a", "--", "hostname"), "stdout") == {name: name + "\n" for name in ADDRESSES}
        assert "isobar1_" not in lab.run("n1", "ps", "-eww", "-o", "args").stdout
        assert set(by_name(lab.json("up", "n[2-4]", *SSH), "result").values()) == {"unchanged"}
        assert "--bogus" in lab.run("n1", "isobar", "up", "n2", *SSH, "--", "--bogus", check=False).stderr
        eventually(lambda: by_name(lab.json("hosts"), "state")["n2"] == "alive")

        keys = by_name(lab.json("hosts"), "key")
        lab.shell("n1", "cp -L $(command -v isobar) /run/newer && echo >>/run/newer")
        upgraded = json.loads(lab.run("n1", "/run/newer", "--json", "up", "n[2-4]", *SSH).stdout)
        assert set(by_name(upgraded, "result").values()) == {"restarted"}
        assert by_name(lab.json("hosts"), "key") == keys
        assert len(lab.run("n1", "ls", "/run/shared/.isobar/bin").stdout.split()) == 1

        lab.json("down", "n3")
        assert by_name(lab.json("hosts"), "state") == dict.fromkeys(["n1", "n2", "n4"], "alive")
        lab.json("down")
        assert leftovers(lab) == ""


def test_up_through_closed_ports_and_survey_over_ssh():
    with SshLab(FLAT, ADDRESSES) as lab:
        firewall(lab, "n3", ONLY_SSH_IN)
        firewall(lab, "n4", ONLY_SSH_IN + NOTHING_OUT)
        done = lab.run("n1", "isobar", "--json", "up", "n[2-4]", *SSH)
        assert by_name(json.loads(done.stdout), "reached") == {
            "n1": "directly", "n2": "directly", "n3": "by dialling out", "n4": "through ssh"}
        assert "th dport 7447 accept" in done.stderr
        assert set(by_name(lab.json("run", "-a", "--", "true"), "status").values()) == {0}
        assert [lab.json("probe", "n2", host)["via"] for host in ("n3", "n4")] == [None, "n1 and ssh"]
        agents = lab.run("n1", "pgrep", "-f", "isobar agent").stdout
        lab.json("up", "n[2-4]", *SSH)
        assert lab.run("n1", "pgrep", "-f", "isobar agent").stdout == agents
        lab.shell("n1", "kill -9 $(ss -Hltnp sport 7447 | grep -oP 'pid=\\K\\d+')")
        lab.json("down")
        assert leftovers(lab) == ""

        assert len(lab.json("survey", "--ssh", "n1,n3", *SSH)["paths"]) == 2
        assert leftovers(lab) == ""


def test_up_names_a_foreign_architecture():
    with SshLab(FLAT, ADDRESSES) as lab:
        lab.shell("n1", """printf '#!/bin/sh\\nexec ssh -F %s n2 setarch linux32 sh\\n' """ + CONFIG
                  + " >/run/ssh32; chmod +x /run/ssh32")
        done = lab.run("n1", "isobar", "up", "n2", "--ssh-command", "/run/ssh32", check=False)
        assert done.returncode == 1 and "n2: its architecture is" in done.stderr and "--binary" in done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="cron needs root")
def test_persist_says_why_it_cannot_and_survives_a_reboot_with_cron():
    with SshLab(FLAT, ADDRESSES) as lab:
        done = lab.run("n1", "isobar", "up", "n2", "--persist", *SSH, check=False)
        assert done.returncode == 1 and "n2: it is up, but will not be after a reboot" in done.stderr
        lab.json("down")

    # The lab's own mounts hide the machine's cron tables.
    hide = "mount -t tmpfs none /etc/cron.d && mount --bind /dev/null /etc/crontab && mount --bind /run/tables /var/spool/cron/crontabs"
    with SshLab(FLAT, ADDRESSES) as lab:
        lab.shell("n1", "mkdir -m 1730 /run/tables && chgrp crontab /run/tables")
        lab.shell("n2", f"{hide} && cron && /usr/sbin/sshd -f /run/ssh/server -p 2222 -o SetEnv=HOME=/run/home")
        lab.run("n1", "sh", "-c", "isobar agent >/dev/null 2>&1 & until isobar hosts; do sleep 0.05; done")
        outcome = lab.run("n1", "isobar", "--json", "up", "n2:2222", "--persist", *SSH, check=False).stdout
        assert by_name(json.loads(outcome), "persistence")["n2"] == "cron"
        lab.shell("n2", "kill -9 $(cat /run/crond.pid) $(ss -Hltnp sport 7447 | grep -oP 'pid=\\K\\d+'); rm /run/crond.reboot")
        eventually(lambda: by_name(lab.json("hosts"), "state")["n2"] == "dead")
        lab.shell("n2", f"{hide} && cron")
        eventually(lambda: by_name(lab.json("hosts"), "state")["n2"] == "alive")
        lab.json("down")
        assert lab.run("n1", "ls", "/run/tables").stdout == ""


def test_two_sites_behind_nat_survey_and_run_through_a_gateway():
    with Lab(TWO_PRIVATE_SITES, "w1") as lab:
        eventually(lambda: all(gateways for name, gateways in by_name(lab.json("hosts"), "gateways").items() if name[0] != "g"))
        assert lab.run("w1", "isobar", "run", "-w", "e2", "--", "hostname").stdout == "e2\n"
        probe = lab.json("probe", "w1", "e1")
        assert probe["relayed"] and probe["via"] in ("g1", "g2") and probe["bandwidth_bps"] == approx(19.1e6, rel=0.2)
        assert not lab.json("probe", "g1", "e1")["relayed"]
        for path in lab.json("survey")["paths"]:
            sites = {path["from"][0], path["to"][0]}
            assert path["relayed"] == (sites == {"w", "e"})
            rate = 100 if len(sites) == 1 else 20 if "e" in sites else 40
            assert path["bandwidth_bps"] == approx(0.956e6 * rate, rel=0.2), path
        assert "Relayed: from w[1-2] to e[1-2]" in lab.run("w1", "isobar", "map").stdout

        lab.shell("w2", "kill -9 $(cat ~/agent.pid)")
        assert lab.run("w2", "isobar", "run", "-w", "e1", "--", "hostname").stdout == "e1\n"
        lab.shell("g1", "kill -9 $(cat ~/agent.pid)")
        eventually(lambda: by_name(lab.json("hosts"), "state")["g1"] == "dead")
        eventually(lambda: lab.run("w1", "isobar", "run", "-w", "e2", "--", "true", check=False).returncode == 0)


def test_partition_heals_and_an_address_may_change():
    with Lab(FLAT, "n1") as lab:
        def states(host):
            return by_name(lab.json("hosts", host=host), "state")

        lab.run("a", "ip", "link", "set", "port5", "nomaster")
        eventually(lambda: states("n1")["n4"] == "dead" and states("n4")["n1"] == "dead")
        lab.run("a", "ip", "link", "set", "port5", "master", "switch")
        eventually(lambda: {*states("n1").values(), *states("n4").values()} == {"alive"})

        lab.run("n3", "sh", "-c", "ip address flush dev eth0; ip address add 10.1.0.99/24 dev eth0")
        eventually(lambda: by_name(lab.json("hosts"), "addresses")["n3"] == ["10.1.0.99:7447"])
        assert lab.run("n1", "isobar", "run", "-w", "n3", "--", "hostname").stdout == "n3\n"


def test_hosts_that_reach_only_the_founder_take_full_part():
    with Lab('agents = false\n[[site]]\nname = "a"\nhosts = "n[1-8]"\n', "n1") as lab:
        lab.shell("n1", "isobar agent >~/log 2>&1 & until isobar hosts; do sleep 0.05; done")
        token = lab.json("invite", "--uses", "7")["token"]
        for number in range(2, 9):
            firewall(lab, f"n{number}", ONLY_SSH_IN)
            lab.shell(f"n{number}", f"isobar agent --join {token} >~/log 2>&1 &")
        eventually(lambda: list(by_name(lab.json("hosts"), "gateways").values()) == [[]] + [["n1"]] * 7)
        assert lab.json("probe", "n2", "n8")["via"] == "n1"
        assert "dead" not in lab.shell("n1", "cat /run/isobar-lab/hosts/*/log").stdout


def test_a_forwarded_port_joins_two_private_sites_with_no_public_host():
    with Lab("agents = false\n" + TWO_PRIVATE_SITES, "w1") as lab:
        lab.shell("west", "nft 'table ip door { chain in { type nat hook prerouting priority -100; "
                          "iif link1 tcp dport 9000 dnat to 10.1.0.2:7447; }; }' && "
                          "nft insert rule ip lab_nat through ct status dnat accept")
        lab.shell("w1", "isobar agent --advertise 10.255.0.1:9000 >~/log 2>&1 & until isobar hosts; do sleep 0.05; done")
        token = lab.json("invite", "--uses", "2")["token"]
        for host in ("w2", "e1"):
            lab.shell(host, f"isobar agent --join {token} >~/log 2>&1 &")
        eventually(lambda: by_name(lab.json("hosts"), "gateways").get("e1") == ["w1"])
        assert [lab.json("probe", *pair)["via"] for pair in (("e1", "w1"), ("w2", "e1"), ("e1", "w2"))] == [None, "w1", "w1"]
