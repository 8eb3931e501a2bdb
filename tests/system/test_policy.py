"""A user's own gossip policy, built against the installed package."""

import json
import subprocess
from pathlib import Path

import pytest
from conftest import TINY, build_against_package, skip_without_namespaces

skip_without_namespaces()


@pytest.fixture(scope="module")
def isobar(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policy")
    build_against_package(Path(__file__).resolve().parents[2] / "examples" / "policy", folder)
    return folder / "build" / "doubling" / "isobar"


def test_a_sweep_takes_it(isobar):
    study = json.loads(subprocess.check_output([isobar, "sim", "gossip", "--json", "--hosts", "32", "--duration", "300s",
                                                "--policy", "doubling,adaptive"]))
    doubling, adaptive = (point["gir"] for point in study["points"])
    assert 0.75 < doubling < adaptive


def test_a_lab_takes_it(isobar):
    script = "isobar gossip set doubling >&2 && isobar gossip --json"
    shown = subprocess.run([isobar, "lab", "up", "/dev/stdin", "--", "sh", "-c", script], input=TINY, text=True,
                           stdout=subprocess.PIPE, check=True, timeout=120).stdout
    assert json.loads(shown)["policy"] == "doubling"
