"""`isobar sim`, on SimGrid, with platforms that are written here."""

import csv
import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from conftest import assert_refused
from lab import BUILD, ISOBAR

OPENING = '<?xml version="1.0"?>\n<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">\n<platform version="4.1">\n'
CLUSTER = OPENING + ('<cluster id="c" prefix="n" suffix="" radical="1-8" speed="1Gf" bw="100MBps" lat="50us" '
                     'bb_bw="250MBps" bb_lat="100us"/></platform>')
PAIR = OPENING + """<zone id="z" routing="Full"><host id="a" speed="1Gf"/><host id="b" speed="1Gf"/>
<link id="l" bandwidth="%s" latency="%s" sharing_policy="%s"/>
<route src="a" dst="b"><link_ctn id="l"/></route></zone></platform>"""
GRAPH = """<?xml version="1.0"?><graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="s" for="edge" attr.name="LinkSpeedRaw"/><key id="l" for="node" attr.name="label"/>
<key id="y" for="node" attr.name="Latitude"/><key id="x" for="node" attr.name="Longitude"/><graph>
<node id="0"><data key="l">Le Mans</data><data key="y">48</data><data key="x">0.2</data></node>
<node id="1"><data key="l">Nice</data><data key="y">43.7</data><data key="x">7.3</data></node>
<node id="2"><data key="l">Nice</data></node><node id="3"/><node id="4"/><node id="island"/>
<edge source="0" target="1"><data key="s">155000000.0</data></edge><edge source="1" target="2"/>
<edge source="2" target="3"><data key="s">34e6</data></edge><edge source="3" target="4"><data key="s">622e6</data></edge>
<edge source="4" target="0"><data key="s">45e6</data></edge><edge source="4" target="0"><data key="s">45e6</data></edge>
</graph></graphml>"""
SMALL = ("gossip", "--hosts", "30", "--duration", "300s")


def run(*words, program=ISOBAR):
    return subprocess.run([program, "sim", *map(str, words)], capture_output=True, text=True, timeout=200)


def sim(*words):
    done = run(*words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def file(tmp_path):
    def write(text, name="platform"):
        (tmp_path / name).write_text(text)
        return tmp_path / name
    return write


def test_a_seed_replays_and_bytes_add_up():
    words = (*SMALL, "--policy", "random")
    first = sim(*words)
    assert first == sim(*words) != sim(*words, "--seed", "2")
    assert first["sent_bytes"] == sum(host["sent_bytes"] for host in first["hosts"])
    assert first["curve"][0]["gir"] == pytest.approx(1 / 30)
    late = [point["gir"] for point in first["curve"] if point["time_s"] >= 100]
    assert first["gir"] == pytest.approx(sum(late) / len(late))


def test_a_sweep_gives_intervals_saturation_and_files(tmp_path):
    study = sim(*SMALL, "--policy", "hierarchical,random", "--ratio", "2,20,40", "--seeds", "2",
                "--csv", tmp_path / "a.csv", "--svg", tmp_path / "a.svg")
    rows = list(csv.DictReader((tmp_path / "a.csv").open()))
    assert [float(row["gir"]) for row in rows] == [point["gir"] for point in study["points"]]
    assert all(float(row["low_gir"]) < float(row["gir"]) < float(row["high_gir"]) for row in rows) and len(rows) == 6
    assert study["saturation"][0] == {"series": "hierarchical", "ratio": 20}
    assert "random" in "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())


def test_advice_is_just_enough():
    words = (*SMALL, "--policy", "random")
    refresh = sim(*words, "--want-gir", "0.9")["advice"]["refresh_s"]
    assert sim(*words, "--refresh", f"{refresh}s")["gir"] >= 0.9 > sim(*words, "--refresh", f"{1.25 * refresh}s")["gir"]


@pytest.mark.parametrize("text", [CLUSTER, GRAPH, PAIR % ("10MBps", "1ms", "FATPIPE"), PAIR % ("1GBps", "40ms", "SHARED")],
                         ids=["cluster", "graph", "limit on each stream", "window"])
def test_surveys_predict_simgrid(file, text):
    survey = sim("survey", "--platform", file(text), "--trials", "30")
    assert len(survey["trials"]) == 30 and survey["p95_error"] < 0.1 and survey["flow_median_error"] < 0.03


def test_trials_are_timed_as_a_plain_simgrid_program_times_them(file):
    platform = file(CLUSTER)
    for trial in sim("survey", "--platform", platform, "--trials", "3")["trials"]:
        flows = [str(flow[key]) for flow in trial["flows"] for key in ("from", "to", "size_bytes")]
        ends = subprocess.check_output([BUILD / "bin" / "simgrid_judge", platform, *flows], text=True).split()
        assert trial["actual_s"] == pytest.approx(max(map(float, ends)), rel=1e-3)


def test_a_saved_map_is_a_platform(file, tmp_path):
    saved = tmp_path / "map.json"
    survey = sim("survey", "--platform", file(GRAPH), "--trials", "1", "--save", saved)
    assert any("island is left out" in note for note in survey["notes"])
    assert [host["name"] for host in json.loads(saved.read_text())["hosts"]] == ["Le_Mans", "Nice", "Nice.2", "3", "4"]
    assert sim("survey", "--platform", saved, "--trials", "30")["p95_error"] < 0.1
    assert sim("gossip", "--platform", saved, "--duration", "200s")["gir"] > 0.95


def test_the_scheduler_beats_blind_placement_on_loaded_hosts(file):
    load = file("time,idle,busy\n0,0,90\n300,0,90\n", "load.csv")
    farm = sim("farm", "--platform", file(CLUSTER), "--tasks", "60", "--load", load, "--traffic", load)
    times = {each["placement"]: each["duration_s"] for each in farm["placements"]}
    assert all(sum(each["tasks"].values()) == 60 for each in farm["placements"])
    assert times["isobar"] < min(times["random"], times["round-robin"]) / 2
    assert times["isobar"] < 1.1 * times["load-only"]


@pytest.mark.parametrize("text, cause", [
    ("", "empty"), ("graph [ node [ id 0 ] ]", "GraphML"), (CLUSTER[:-40], "SimGrid"),
    (CLUSTER.replace("100MBps", "fast"), "fast"), (PAIR.replace('"b" speed', '"a" speed') % ("1MBps", "0s", "SHARED"), "a"),
    (GRAPH[:-30], "line"), (GRAPH.replace('target="3"', 'target="9"'), "'9'"), ('{"hosts": 3}', "map")])
def test_a_bad_file_is_named_with_its_fault(file, text, cause):
    assert_refused(run("survey", "--platform", file(text, "bad-file")), "bad-file", cause)


@pytest.mark.parametrize("words, cause", [
    (("--policy", "telepathy"), "adaptive"), (("--hosts", "1000000"), "20000"), (("--expiry", "1s"), "expire"),
    (("--root", "nobody", "--hosts", "3"), "nobody"), (("--platform", "torus"), "ring")])
def test_bad_settings_are_refused(words, cause):
    assert_refused(run("gossip", *words), cause)


def test_a_missing_sibling_is_named(tmp_path):
    assert_refused(run("gossip", program=shutil.copy(ISOBAR, tmp_path)), "isobar-sim")
