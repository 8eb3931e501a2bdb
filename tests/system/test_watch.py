"""Probes, schedules, events and the doctor. Bounds are loose: bench/doctor.py has the real figures."""

import json
import socket
import subprocess

import faults
import pytest
from conftest import Home, assert_refused, eventually, skip_without_namespaces
from lab import Lab
from pytest import approx

skip_without_namespaces()


def test_doctor_needs_no_grid(tmp_path):
    saved = tmp_path / "sysctl.txt"
    saved.write_text("net.ipv4.tcp_rmem = 4096\t87380\t6291456\r\nnet.ipv4.tcp_wmem = 4096 16384 4194304\r\n", "utf-16")
    home = Home(tmp_path / "none")
    finding = home.json("doctor", "--rate", "1Gbit", "--rtt", "100ms", "--sysctl", str(saved))
    assert finding["limit"] == "window" and finding["ceiling_bps"] == approx(941.5e6, rel=1e-4)
    assert finding["scp_bps"] < finding["bandwidth_bps"] < finding["tuned_bps"]
    assert "tcp_congestion_control=bbr" in home.output("doctor", "--rate", "1Gbit", "--rtt", "50ms", "--loss", "0.1%")
    assert_refused(home.run("doctor", "--rate", "1Gbit", "--rtt", "50ms", "--loss", "2"), "not a loss rate")


def test_schedules_run_commands_stop_and_tell_the_hook(grid, tmp_path):
    n1 = grid.founder
    n1.stop_agent()
    (n1.path / "settings.toml").write_text(f"""
        on_event = 'echo "$ISOBAR_EVENT" >> {tmp_path}/events'
        [schedules.own]
        every = "1s"
        run = 'cd {tmp_path}; mkdir turn || touch overlap; sleep 0.1; rmdir turn; cat level'""")
    n1.start_agent()
    grid.add_host("n2")
    grid.add_host("n3")
    (tmp_path / "level").write_text("10")
    n1.output("watch", "apply")
    assert_refused(grid.add_user("ann", "measure").run("watch", "stop"), "admin")

    def told():
        return [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]

    (tmp_path / "events").touch()
    eventually(lambda: len({each["from"] for each in n1.json("watch", "results")["measurements"]}) == 3)
    (tmp_path / "next").write_text("50")
    (tmp_path / "next").rename(tmp_path / "level")
    eventually(lambda: {event["host"] for event in told() if event["after"] == 50} == {"n1", "n2", "n3"})
    assert not (tmp_path / "overlap").exists()

    long_probe = n1.start("probe", "n2", "n3", "--udp", "1Mbit", "--time", "60s", stderr=subprocess.PIPE, text=True)
    eventually(lambda: any(each["sent_bytes"] and each["purpose"] == "probe" for each in n1.json("watch")["sessions"]))
    n1.output("watch", "stop")
    assert "stopped all probes" in long_probe.communicate(timeout=20)[1]
    eventually(lambda: not n1.json("watch")["sessions"])
    n1.output("watch", "remove", "own")
    grid.homes["n3"].kill_agent()
    eventually(lambda: any(event["text"] == "n3: was alive, and is dead" for event in told()))
    assert any(event["quantity"] == "state" for event in n1.json("watch", "events")["events"])
    assert n1.json("doctor")["problems"][0]["subject"] == "n3"


def test_probe_over_ipv6(grid):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("no IPv6 on loopback")
    grid.home("n2").start_agent("--name", "n2", "--listen", "[::1]:0", "--join", grid.founder.output("invite"))
    eventually(lambda: grid.founder.states().get("n2") == "alive")
    probe = grid.founder.json("probe", "n1", "n2", "-6", "--udp", "5Mbit", "--time", "300ms")
    assert probe["conditions"]["ip"] == "6" and probe["bandwidth_bps"] == approx(5e6, rel=0.5)
    assert_refused(grid.founder.run("probe", "n1", "n2", "-4"), "IPv4")


@pytest.fixture
def far():
    network = faults.two_sites(20, 20)
    with Lab(network.toml(), "a1") as lab:
        yield lab, network


def test_probe_measures_each_way_and_each_flow(far):
    lab, _ = far
    faults.narrow_link(lab, 1400, silently=False)
    fan_in = lab.json("probe", "a[1-2]", "b1", "-P", "2", "-C", "reno", "--time", "1s")
    assert fan_in["bandwidth_bps"] == approx(19e6, rel=0.25) and 0.5 <= fan_in["fairness"] <= 1
    for path in fan_in["paths"]:
        assert len(path["flows_bps"]) == 2 and path["conditions"]["congestion"] == "reno"
        assert path["mtu_bytes"] == 1400 and "believed_mtu_bytes" not in path
        assert path["one_way_s"] == approx(0.01, abs=0.004) and path["connect_s"] > 0.02
    lab.run("a", "nft", "table ip lossy { chain through { type filter hook forward priority 0; "
                        "iifname link1 meta l4proto udp numgen inc mod 10 0 drop; }; }")
    light = lab.json("probe", "a1", "b1", "--light")
    assert light["loss"] == 0 and light["loss_back"] == approx(0.1, abs=0.02) and "bandwidth_bps" not in light


def test_doctor_names_a_black_hole_and_a_window_and_keeps_its_finding(far):
    lab, _ = far
    faults.shrink_buffer(lab, "b1", "tcp_rmem", 24000)
    finding = lab.json("doctor", "a1", "b1")
    assert finding["limit"] == "window" and finding["tuned_bps"] > 1.5 * finding["bandwidth_bps"]
    assert any(remedy["host"] == "b1" and "tcp_rmem" in remedy["commands"][0] for remedy in finding["remedies"])
    faults.narrow_link(lab, 1337)
    finding = lab.json("doctor", "a1", "b1")
    assert (finding["limit"], finding["mtu_bytes"]) == ("mtu", 1337)
    assert [each["limit"] for each in lab.json("doctor", "--last", host="b2")["findings"]] == ["mtu"]
    assert lab.run("b2", "isobar", "doctor", "--check", check=False).returncode == 1


def test_schedules_keep_their_budget_and_probe_iperf3(far):
    lab, network = far

    def results(purpose):
        return [each for each in lab.json("watch", "results")["measurements"] if purpose in each["conditions"]["purpose"]]

    with faults.iperf3_server(lab, "b2"):
        lab.json("watch", "add", "stock", "a2", "--iperf3", network.address_of("b2"))
        lab.json("watch", "add", "pair", "a1,b1", "--every", "1s", "--budget", "20MB")
        assert eventually(lambda: results("stock"))[0]["bandwidth_bps"] == approx(19.1e6, rel=0.25)
        eventually(lambda: len({(each["from"], each["method"]) for each in results("pair")}) == 4)
    heavy = [each for each in results("pair") if each["method"] == "tcp"]
    assert sorted(each["from"] for each in heavy) == ["a1", "b1"]
    paths = lab.json("watch")["schedules"][0]["paths"]
    assert all(0 < path["spent_bytes"] <= path["share_bytes"] == 10e6 for path in paths)
