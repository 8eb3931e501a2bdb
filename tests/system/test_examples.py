"""examples/ is built against the installed package, and run across two sites, one behind NAT."""

import subprocess
from pathlib import Path

import pytest
from conftest import build_against_package, skip_without_namespaces
from lab import Lab

skip_without_namespaces()

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SITES = """host_rate = "400Mbit"
[[site]]
name = "west"
hosts = "w[1-2]"
[[site]]
name = "east"
hosts = "e1"
nat = true
[[link]]
between = ["west", "east"]
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    build_against_package(EXAMPLES, folder)
    return folder


def test_examples_pass(built):
    with Lab(SITES, "w1") as lab:
        lab.run("w1", "isobar", "survey")
        done = lab.run("w1", "ctest", "--test-dir", str(built / "build"), "--verbose", "--timeout", "60", check=False)
        assert "0 tests failed out of 5" in done.stdout, done.stdout
        assert lab.shell("w1", "find /run/isobar-lab/hosts -name 'isobar-program-*'").stdout == ""


def test_public_headers_expose_no_dependency(built):
    included = subprocess.check_output(["g++", "-std=c++20", "-M", "-xc++", "-I", built / "prefix" / "include",
                                        built / "prefix" / "include" / "isobar" / "runtime.h"], text=True)
    assert "isobar/grid.h" in included
    assert not [name for name in ("asio", "openssl", "protobuf", "ucp/", "fmt/") if name in included]


def test_only_the_runtime_carries_ucx(built):
    assert b"ucp_worker_create" in (built / "build" / "ping_pong").read_bytes()
    for program in (built / "prefix" / "bin" / "isobar", built / "build" / "replica"):
        assert b"ucp_worker_create" not in program.read_bytes()
