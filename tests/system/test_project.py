import subprocess
from pathlib import Path

import pytest
from lab import BUILD

ROOT = Path(__file__).resolve().parents[2]


def test_install_gives_a_working_program(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path], check=True)
    assert subprocess.check_output([tmp_path / "bin" / "isobar", "--version"]).startswith(b"isobar ")
    for name, text in ("isobar", "isobar-survey(1)"), ("isobar-web", "--listen"), ("isobar-vcluster", "isobar vcluster add"):
        page = subprocess.run(["man", "--warnings", "-E", "ascii", "-M", tmp_path / "share" / "man", name], capture_output=True, text=True)
        assert text in page.stdout and not page.stderr


@pytest.mark.parametrize("file, text, complaint", [
    ("network/map.h", '#include "transport/loop.h"', "may not use transport"),
    ("gossip/timer.cpp", "auto time = std::chrono::steady_clock::now();", "must stay pure"),
    ("stray/file.h", "", "not in any layer"),
])
def test_layer_check_catches(tmp_path, file, text, complaint):
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text(text + "\n")
    done = subprocess.run(["cmake", f"-DSOURCE_DIR={tmp_path}", "-P", ROOT / "cmake" / "check_layers.cmake"],
                          capture_output=True, text=True)
    assert done.returncode != 0 and complaint in " ".join(done.stderr.split())
