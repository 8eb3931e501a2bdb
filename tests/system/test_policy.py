"""A user's own gossip policy, built against the installed package."""

import json
import subprocess
from pathlib import Path

import pytest
from conftest import TINY, skip_without_namespaces
from lab import BUILD

skip_without_namespaces()


@pytest.fixture(scope="module")
def isobar(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policy")
    compiler = next(line for line in (BUILD / "CMakeCache.txt").read_text().splitlines()
                    if line.startswith("CMAKE_CXX_COMPILER:")).split("=")[1]
    for words in (["--install", BUILD, "--prefix", folder / "prefix"],
                  ["-S", Path(__file__).resolve().parents[2] / "examples" / "policy", "-B", folder / "build", "-GNinja",
                   f"-DCMAKE_PREFIX_PATH={folder}/prefix", f"-DCMAKE_CXX_COMPILER={compiler}",
                   "-DCMAKE_EXE_LINKER_FLAGS=-s -fuse-ld=mold"],
                  ["--build", folder / "build"]):
        subprocess.run(["cmake", *words], check=True)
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
