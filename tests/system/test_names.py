"""Named files, between real agents on loopback."""

import os
import random

import pytest
from conftest import Grid, assert_refused, eventually


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    made = Grid(tmp_path_factory.mktemp("grid"))
    made.add_host("n2", "--allow-user", "guest", "--cache-size", "5MB")
    made.add_host("n3", "--allow-user", "guest", "--cache-size", "5MB")
    yield made
    made.stop()


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tree/sub/empty").mkdir(parents=True)
    (tmp_path / "tree/big").write_bytes(random.Random(1).randbytes(1_500_000))
    (tmp_path / "tree/sub/a b\n").write_text("text")
    (tmp_path / "tree/sub/none").touch(0o700)
    (tmp_path / "tree/link").symlink_to("big")
    return tmp_path


def contents(root):
    return {path.relative_to(root): (path.lstat().st_mode, path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
            for path in root.rglob("*")}


def holders(home, path):
    return home.json("ls", path)["files"][0]["holders"]


def test_a_folder_is_stored_read_in_part_and_removed(shared, here):
    home = shared.founder
    assert_refused(home.run("cp", "tree", "grid:/ref"), "add -r")
    assert "Would store" in home.output("cp", "-rn", "tree", "grid:/ref")
    assert_refused(home.run("ls", "grid:/ref"), "does not exist")
    home.output("cp", "-r", "tree", "grid:/ref")
    [listed] = home.json("ls", "grid:/ref")["files"]
    assert (listed["path"], listed["size_bytes"], len(listed["holders"])) == ("grid:/ref/tree", 1_500_004, 2)

    inside = home.json("ls", "grid:/ref/tree/")["files"]
    assert [(one["path"][15:], one["size_bytes"]) for one in inside] == [("big", 1_500_000), ("link", 0), ("sub", 4)]

    home.output("cp", "-r", "grid:/ref/tree", "back")
    assert contents(here / "back/tree") == contents(here / "tree")
    assert home.json("cp", "-r", "grid:/ref/tree", "back")["sent_bytes"] == 0
    home.output("cp", "-r", "--exclude", "none", "grid:/ref/tree/sub/", f"n[2-3]:{here}/part")
    assert sorted(os.listdir("part")) == ["a b\n", "empty"]
    home.output("cp", "grid:ref//tree/big", "grid:/alone")

    assert_refused(home.run("cp", "tree/big", "grid:/ref/tree/more"), "only as a whole")
    assert_refused(home.run("cp", "tree/big", "grid:/../x"), "cannot be a name")
    assert_refused(home.run("cp", "missing", "grid:/x"), "No such file")
    assert_refused(home.run("rm", "grid:/ref"), "add -r")
    assert_refused(home.run("rm", "tree/big"), "grid:/PATH")
    home.output("rm", "-r", "grid:/ref")
    assert_refused(home.run("cp", "grid:/ref/tree/big", "."), "does not exist")
    home.output("cp", "grid:/alone", "alone")
    assert (here / "alone").read_bytes() == (here / "tree/big").read_bytes()


def test_a_user_with_no_agent_has_names_of_their_own(shared, here):
    guest = shared.add_user("guest", "read,files")
    shared.founder.output("cp", "tree/sub/none", "grid:/own")
    assert guest.json("ls")["files"] == []
    guest.output("cp", "-r", "tree/", "grid:/own")
    guest.output("cp", "-r", "grid:/own/", "back")
    assert contents(here / "back") == contents(here / "tree")
    assert shared.founder.json("ls", "grid:/own")["files"][0]["size_bytes"] == 0
    assert_refused(shared.add_user("reader", "read").run("ls"), "files")


def test_a_host_without_room_is_passed_over(shared, here):
    (here / "large").write_bytes(os.urandom(6_000_000))
    assert_refused(shared.founder.run("cp", "large", "grid:/large"), "1 of its 2 replicas", "--cache-size")
    assert holders(shared.founder, "grid:/large") == ["n1"]


def test_replicas_are_restored_and_a_host_that_returns_catches_up(grid, here):
    home = grid.founder
    for name in "n2", "n3":
        grid.add_host(name)
    for name in "kept", "removed":
        home.output("cp", "--where", 'name != "n1"', "tree/big", f"grid:/{name}")
    home.output("cp", "--replicas", "3", "tree/big", "grid:/grown")
    home.output("cp", "--replicas", "2", "tree/big", "grid:/grown")
    lost = next(name for name in holders(home, "grid:/grown") if name != "n1")
    grid.home(lost).stop_agent()
    eventually(lambda: holders(home, "grid:/grown") == sorted({"n1", "n2", "n3"} - {lost}))
    assert len(holders(home, "grid:/kept")) == 1
    home.output("rm", "grid:/removed")

    before = {record: record.read_bytes() for record in grid.home(lost).path.glob("hosts/*/cache/names/*")}
    grid.home(lost).start_agent()
    eventually(lambda: holders(home, "grid:/kept") == ["n2", "n3"] and len(holders(home, "grid:/grown")) == 2)
    other = ({"n2", "n3"} - {lost}).pop()
    eventually(lambda: any(record.read_bytes() != before.get(record) and b"removed" in record.read_bytes()
                           for record in before if record.exists()))
    grid.home(other).stop_agent()
    assert "removed" not in home.output("ls")
    home.output("cp", "grid:/kept", "back")
    assert (here / "back").read_bytes() == (here / "tree/big").read_bytes()


def test_a_damaged_replica_is_passed_over_and_replaced(grid, here):
    home, other = grid.founder, grid.add_host("n2")
    home.output("cp", "tree/big", "grid:/big")
    (here / "tree/big").rename("moved")
    [blob] = home.path.glob("hosts/n1/cache/blobs/*")
    with blob.open("r+b") as file:
        file.write(b"junk")
    home.output("cp", "grid:/big", "back")
    assert (here / "back").read_bytes() == (here / "moved").read_bytes()
    other.stop_agent()
    other.start_agent()
    eventually(lambda: blob.exists() and blob.read_bytes() == (here / "back").read_bytes())
