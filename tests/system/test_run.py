import os
import random
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import eventually

ON_N2 = ("run", "-w", "n2", "--")


@pytest.fixture(params=["through the local agent", "with no local agent"])
def caller(request, grid):
    grid.add_host("n2")
    return grid.founder if "through" in request.param else grid.add_user("admin", "run")


def start_sleeper(home, script="sleep 300 & echo $!; wait"):
    process = home.start(*ON_N2, "sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return process, int(process.stdout.readline())


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]
    except OSError:
        return "Z"


def test_output_input_and_status_are_as_local(caller, tmp_path):
    done = caller.run(*ON_N2, "sh", "-c", "pwd; echo oops >&2; exit 7", cwd=tmp_path)
    assert (done.stdout, done.stderr, done.returncode) == (f"{tmp_path}\n", "oops\n", 7)
    data = random.Random(1).randbytes(20_000_000)
    assert caller.run(*ON_N2, "cat", input=data).stdout == data
    assert caller.run(*ON_N2, "head", "-c", "3", input=data).stdout == data[:3]
    assert caller.run(*ON_N2, "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM
    assert caller.run(*ON_N2, "no-such-program").returncode == 127
    assert caller.run(*ON_N2, "/dev/null").returncode == 126


def test_words_stay_words(caller):
    words = [b"a b", b"$HOME;", b"'\"", b"", b"line\nbreak", b"--json", b"--", b"\xff"]
    assert caller.run(*ON_N2, "printf", r"%s\0", *words, input=b"").stdout.split(b"\0")[:-1] == words


def test_ctrl_c_reaches_the_command_even_behind_unread_input(caller):
    process, _ = start_sleeper(caller, "trap 'echo caught; exit 3' INT; echo $$; while :; do sleep 0.1; done")
    os.set_blocking(process.stdin.fileno(), False)
    for _ in range(100):
        process.stdin.raw.write(bytes(65536))
    process.send_signal(signal.SIGINT)
    assert process.stdout.read() == b"caught\n" and process.wait() == 3

    process, sleeper = start_sleeper(caller, "echo $$; exec sleep 300")
    process.send_signal(signal.SIGTSTP)
    eventually(lambda: state_of(sleeper) == state_of(process.pid) == "T")
    process.send_signal(signal.SIGCONT)
    eventually(lambda: state_of(sleeper) == "S")
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT


def test_command_dies_with_its_caller_or_its_reader(caller):
    process, sleeper = start_sleeper(caller)
    process.kill()
    eventually(lambda: state_of(sleeper) == "Z")

    process, talker = start_sleeper(caller, "echo $$; exec yes")
    process.stdout.close()
    assert process.wait() == -signal.SIGPIPE
    eventually(lambda: state_of(talker) == "Z")


def test_background_child_does_not_hold_the_caller(caller):
    sleeper = int(caller.output(*ON_N2, "sh", "-c", "sleep 300 & echo $!"))
    assert state_of(sleeper) == "S"
    os.kill(sleeper, signal.SIGKILL)


def test_lost_host_is_reported(caller, grid):
    process, sleeper = start_sleeper(caller, "echo $$; exec sleep 300")
    grid.home("n2").kill_agent()
    assert process.wait() == 255 and b"n2" in process.stderr.read()
    eventually(lambda: state_of(sleeper) == "Z")


def test_every_host_is_accounted_for(grid):
    grid.add_host("n2")
    grid.add_host("n3").kill_agent()
    done = grid.founder.run("run", "-w", "n[1-3]", "--", "cat", input="one\ntwo")
    assert sorted(done.stdout.splitlines()) == ["n1: one", "n1: two", "n2: one", "n2: two"]
    assert done.returncode == 255 and "n3" in done.stderr
    hosts = grid.founder.json("run", "-w", "n[1-2]", "--", "printenv", "ISOBAR_HOST")["hosts"]
    assert [(host["stdout"], host["status"]) for host in hosts] == [("n1\n", 0), ("n2\n", 0)]


def test_best_host_is_one_with_a_free_slot(grid):
    grid.add_host("n2", "--slots", "1")
    process, _ = start_sleeper(grid.founder)
    eventually(lambda: grid.founder.json("hosts")["hosts"][1]["running"] == 1)
    assert {grid.founder.output("run", "--", "printenv", "ISOBAR_HOST") for _ in range(8)} == {"n1"}
    process.kill()
