"""The whole loop in namespaces. Bounds are loose: docs/performance.md has the real figures."""

import json
import os
import random
import shutil
import subprocess
import tempfile
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest
from conftest import TINY, eventually, skip_without_namespaces
from lab import BUILD, ISOBAR, Lab
from networks import Link, Network, random_transfers
from pytest import approx

skip_without_namespaces()


def two_sites(**settings):
    sites = {"west": ["n4", "n1", "n6"], "east": ["n2", "n5", "n3"]}
    rates = {f"n{number}": 60 for number in range(1, 7)} | {"n3": 6}
    return Network(sites, rates, [Link(("west", "east"), 20, 40)], settings)


def assert_predicts(lab, network, *flags):
    chance = random.Random(1)
    for _ in range(5):
        transfers = random_transfers(network, chance)
        flows = lab.json("cost", *flags, *(each.argument() for each in transfers), host=network.hosts[-1])["flows"]
        assert [flow["duration_s"] for flow in flows] == approx(network.finish_times(transfers), rel=0.2)


@pytest.fixture(scope="module")
def mapped():
    network = two_sites()
    with Lab(network.toml(), "n4") as lab:
        lab.survey = lab.json("survey")
        yield lab, network


def test_survey_finds_what_the_agents_were_not_told(mapped):
    lab, network = mapped
    assert len(lab.survey["paths"]) == 30
    for path in lab.survey["paths"]:
        assert path["bandwidth_bps"] == approx(network.goodput_bps(path["from"], path["to"]), rel=0.2)
    assert {path["measured"] for path in lab.survey["paths"]} == {True, False}
    assert any(line.startswith("n3 sends at") for line in lab.survey["outliers"])
    grid_map = lab.json("map")
    assert [site["hosts"] for site in grid_map["sites"]] == [["n1", "n4", "n6"], ["n2", "n3", "n5"]]
    assert all("via 10." in link["detail"] for link in grid_map["links"] if link["kind"] == "shared")
    assert_predicts(lab, network)


def test_probe_agrees_with_iperf3(mapped):
    lab, network = mapped
    server = subprocess.Popen(lab.command("n5", "iperf3", "--server", "--one-off", "--forceflush"), stdout=subprocess.PIPE)
    server.stdout.readline()
    rival = json.loads(lab.run("n1", "iperf3", "--client", network.address_of("n5"), "--time", "2", "--json").stdout)
    server.communicate()
    probe = lab.json("probe", "n1", "n5")
    assert probe["bandwidth_bps"] == approx(rival["end"]["sum_received"]["bits_per_second"], rel=0.2)
    assert probe["loss"] == 0 and 0 < probe["rtt_s"] < 0.01


def test_probes_on_one_link_take_turns(mapped):
    lab, network = mapped
    probes = [subprocess.Popen(lab.command(a, "isobar", "probe", a, b, "--json"), stdout=subprocess.PIPE)
              for a, b in (("n1", "n2"), ("n6", "n5"))]
    for probe in probes:
        assert json.loads(probe.communicate()[0])["bandwidth_bps"] == approx(network.goodput_bps("n1", "n2"), rel=0.2)


def test_budget_is_stated_and_kept(mapped):
    lab, network = mapped
    assert lab.json("survey", "--dry-run", "--budget", "3MB")["budget_bytes"] == 3e6
    for budget in ("3MB", "site1=1MB"):
        done = lab.run("n4", "isobar", "survey", "--json", "--budget", budget, check=False)
        assert done.returncode == 1 and done.stderr.startswith("Budget") and "ran out" in done.stderr
        assert json.loads(done.stdout)["sent_bytes"] <= (3e6 if budget == "3MB" else lab.survey["sent_bytes"] / 2)
    assert_predicts(lab, network)


def export(lab, folder, kind):
    file = folder / f"map.{kind}"
    file.write_text(lab.run("n4", "isobar", "map", "--format", kind).stdout)
    return file


def test_saved_map_answers_with_no_grid_and_simgrid_agrees(mapped, tmp_path):
    lab, network = mapped
    saved, platform = export(lab, tmp_path, "json"), export(lab, tmp_path, "simgrid")
    chance = random.Random(2)
    for _ in range(10):
        transfers = random_transfers(network, chance)
        ours = json.loads(subprocess.check_output(
            [ISOBAR, "cost", "--json", "--map", saved, *(each.argument() for each in transfers)], env={"ISOBAR_HOME": "/nowhere"}))
        words = [word for each in transfers for word in each.argument().split(":")]
        theirs = subprocess.check_output([BUILD / "bin" / "simgrid_judge", platform, *words]).split()
        assert [flow["duration_s"] for flow in ours["flows"]] == approx([float(end) for end in theirs], rel=0.01)


def test_pictures_load(mapped, tmp_path):
    lab, network = mapped
    drawn = subprocess.check_output(["dot", "-Tsvg", export(lab, tmp_path, "dot")], text=True)
    for picture in (drawn, export(lab, tmp_path, "svg").read_text()):
        assert set(network.hosts) <= {node.text for node in xml.fromstring(picture).iter()}


def test_slurm_loads_the_topology(mapped, tmp_path):
    lab, _ = mapped
    export(lab, tmp_path, "slurm").rename(tmp_path / "topology.conf")
    (tmp_path / "slurm.conf").write_text(f"""
        ClusterName=lab
        SlurmctldHost=n4(127.0.0.1)
        SlurmUser=root
        AuthInfo=socket=/run/munge.sock
        StateSaveLocation=/run/home
        SlurmctldPidFile=/run/home/slurm.pid
        MailProg=/bin/true
        TopologyPlugin=topology/tree
        NodeName=n[1-6] NodeAddr=127.0.1.[1-6]
        PartitionName=all Nodes=ALL""")
    shown = lab.run("n4", "sh", "-ec", f"""
        export SLURM_CONF={tmp_path}/slurm.conf; cd
        mungekey --create --keyfile munge.key
        munged --force --key-file=munge.key --socket=/run/munge.sock --pid-file=munge.pid --seed-file=munge.seed --log-file=munge.log
        slurmctld -D -c >slurm.log 2>&1 &
        for attempt in $(seq 20); do scontrol show topology && break; sleep 0.5; done
        kill $! "$(cat munge.pid)"
        """).stdout
    assert "SwitchName=site1 Level=0 LinkSpeed=1 Nodes=n[1,4,6]" in shown
    assert "isobar-root Level=1 LinkSpeed=1 Nodes=n[1-6] Switches=site1,site2" in shown


def test_map_keeps_up_with_a_new_host_a_changed_link_and_a_death():
    network = two_sites(block_udp="true")
    with Lab(network.toml().replace('name = "n6"', 'name = "n6"\nagent = false'), "n4") as lab:
        first = lab.json("survey")
        token = lab.json("invite")["token"]
        newcomer = subprocess.Popen(lab.command("n6", "isobar", "agent", "--join", token))
        eventually(lambda: [host["state"] for host in lab.json("hosts")["hosts"]] == ["alive"] * 6)
        assert lab.json("survey", "--update")["experiments"] < first["experiments"]
        assert_predicts(lab, network)

        lab.run("west", "tc", *"qdisc change dev link1 root tbf rate 10mbit burst 5000 latency 20ms".split())
        network.links[0].mbit = 10
        assert any("went from" in change for change in lab.json("probe", "n1", "n2")["map_changes"])
        assert_predicts(lab, network)

        done = lab.run("n4", "sh", "-c", "(sleep 0.5; kill -9 $(cat /run/isobar-lab/hosts/n5/agent.pid)) & isobar survey --json",
                       check=False)
        assert done.returncode == 1 and "n5 was left out" in done.stderr
        assert len(json.loads(done.stdout)["paths"]) == 20
        assert len(lab.json("map")["hosts"]) == 5
        assert len(lab.json("survey", "n[1-3]")["paths"]) == 6 and len(lab.json("map")["hosts"]) == 5
    newcomer.wait()


def test_rates_alone_map_it_too():
    network = Network({"west": ["n1", "n4", "n5"], "east": ["n2", "n3"]}, {f"n{n}": 60 for n in range(1, 6)},
                      [Link(("west", "east"), 25, 25)])
    with Lab(network.toml(), "n1") as lab:
        lab.json("survey", "--rates-only")
        assert_predicts(lab, network)


def test_delay_and_loss_are_real():
    network = Network({"west": ["n1"], "east": ["n2"]}, {}, [Link(("west", "east"), 20, 20, delay_ms=10, loss=0.05)])
    with Lab(network.toml(), "n1") as lab:
        probe = lab.json("probe", "n1", "n2")
        assert 0.02 < probe["rtt_s"] < 0.03 and 0.01 < probe["loss"] < 0.12


def test_lab_needs_no_root_and_leaves_nothing_when_killed():
    def traces():
        return [Path("/proc/self/mountinfo").read_text(), subprocess.check_output(["ip", "-brief", "link"])]

    def processes(program):
        return [link for link in Path("/proc").glob("*/exe") if os.path.realpath(link) == program]

    before = traces()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        program = shutil.copy(ISOBAR, folder)
        Path(folder, "lab.toml").write_text('name = "unprivileged"\n' + two_sites().toml())
        account = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        options = {"cwd": folder, "stdout": subprocess.PIPE, "text": True, **account}
        lab = subprocess.Popen([program, "lab", "up", "lab.toml"], **options)
        try:
            assert "is up" in lab.stdout.readline()
            script = "echo mine > ~/file; isobar run -w n1,n2 -- sh -c 'hostname; ls ~/file 2>/dev/null; true'"
            done = subprocess.run([program, "lab", "exec", "--lab", "unprivileged", "n1", "--", "sh", "-c", script], **options)
            assert sorted(done.stdout.splitlines()) == ["n1: /run/home/file", "n1: n1", "n2: n2"]
            assert len(processes(program)) > 6
        finally:
            lab.kill()
        eventually(lambda: not processes(program))
        assert os.listdir(folder) in (["isobar", "lab.toml"], ["lab.toml", "isobar"])
    assert traces() == before
