"""`isobar web` over HTTP, under Prometheus, and the views in a terminal. test_pages.py has the browser."""

import contextlib
import csv
import http.client
import json
import os
import pty
import re
import shutil
import socket
import ssl
import subprocess
import xml.etree.ElementTree as xml
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
from conftest import Grid, assert_refused, eventually
from lab import ISOBAR

ROOT = Path(__file__).resolve().parents[2]
AWKWARD = '=1+1</script><img src=x> "a" \'b\' \\ &amp;\n\x1b[2Jz'


def fetch(url, path, headers=(), body=None, context=None):
    place = urlsplit(url).netloc
    link = http.client.HTTPSConnection(place, context=context) if context else http.client.HTTPConnection(place)
    link.request("GET" if body is None else "POST", path, body, dict(headers))
    with contextlib.closing(link):
        answer = link.getresponse()
        return answer.status, answer.read().decode()


class Portal:
    def __init__(self, home, *flags):
        self.process = home.start("--json", "web", "--listen", "127.0.0.1:0", *flags, stdout=subprocess.PIPE)
        line = json.loads(self.process.stdout.readline())
        self.url, self.token, self.metrics_file = line["url"], line["token"], Path(line["metrics_token_file"])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()
        assert self.process.returncode == 0

    def ask(self, path, body=None, context=None, **headers):
        body = json.dumps(body) if isinstance(body, dict) else body
        return fetch(self.url, path, {"Authorization": f"Bearer {self.token}", **headers}, body, context)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    grid = Grid(tmp_path_factory.mktemp("portal"))
    try:
        grid.add_host("n2")
        grid.founder.output("set", "n2", f"note={AWKWARD}")
        grid.founder.output("survey", "--budget", "500GB")  # Loopback is fast and, on a busy machine, noisy.
        with Portal(grid.founder) as portal:
            yield grid, portal
    finally:
        grid.stop()


def test_everything_wants_the_token(served):
    _, portal = served
    for path in "/", "/metrics", "/api/hosts":
        assert portal.ask(path)[0] == 200
        for headers in {}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {portal.token[:-1]}"}:
            status, text = fetch(portal.url, path, headers)
            assert status == 401 and '"n2"' not in text
    assert fetch(portal.url, f"/?token={portal.token}")[0] == 200
    assert fetch(portal.url, f"/api/hosts?token={portal.token}")[0] == 401


def test_the_metrics_token_lasts_and_opens_nothing_else(served):
    grid, portal = served
    header = {"Authorization": f"Bearer {portal.metrics_file.read_text().strip()}"}
    assert portal.metrics_file.stat().st_mode & 0o077 == 0
    with Portal(grid.founder) as second:
        assert second.token != portal.token
        assert [fetch(second.url, path, header)[0] for path in ("/metrics", "/api/hosts", "/")] == [200, 401, 401]


def test_other_sites_are_refused(served):
    grid, portal = served
    assert portal.ask("/api/hosts", Origin=portal.url.rstrip("/"))[0] == 200
    assert portal.ask("/api/hosts", Host="localhost:9")[0] == 200
    for headers in {"Host": "other.invalid"}, {"Origin": "http://localhost:9"}, {"Origin": "null"}:
        assert portal.ask("/api/hosts", **headers)[0] == portal.ask("/", **headers)[0] == 403
    with Portal(grid.founder, "--name", "grid.invalid") as proxied:
        assert proxied.ask("/api/hosts", Host="grid.invalid", Origin="https://grid.invalid")[0] == 200


def test_only_loopback_goes_without_tls(served, tmp_path):
    grid, portal = served
    assert_refused(grid.founder.run("web", "--listen", "0.0.0.0:0"), "TLS", "--cert")
    assert_refused(grid.founder.run("web", "--listen", urlsplit(portal.url).netloc), "in use", "--listen")
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key, "-out", cert, "-subj", "/CN=grid",
                    "-addext", "subjectAltName=IP:127.0.0.1,DNS:grid.invalid"], check=True, capture_output=True)
    assert_refused(grid.founder.run("web", "--cert", key, "--key", cert), "PEM")
    with Portal(grid.founder, "--cert", cert, "--key", key) as secure:
        trust = ssl.create_default_context(cafile=cert)
        assert secure.url.startswith("https://")
        assert [secure.ask("/metrics", context=trust, Host=name)[0] for name in ("grid.invalid", "other.invalid")] == [200, 403]


def test_the_api_is_the_command_line(served):
    grid, portal = served
    for path, words in ("users", ["users"]), ("vcluster/list", ["vcluster", "list"]):
        assert portal.ask(f"/api/{path}") == (200, grid.founder.run("--json", *words).stdout)
    hosts = json.loads(portal.ask("/api/hosts?" + urlencode({"where": 'name == "n2"'}))[1])["hosts"]
    assert [host["properties"] for host in hosts] == [{"note": AWKWARD}]
    assert len(json.loads(portal.ask("/api/cost?arg=n1:n2:1MB&arg=n1:n2:1MB")[1])["flows"]) == 2
    assert portal.ask("/api/hosts?arg=n9") == (409, grid.founder.run("--json", "hosts", "n9").stdout)


@pytest.mark.parametrize("path, body, status", [
    ("run?arg=true", {}, 404), ("vcluster/remove?arg=x", None, 405), ("map?map=saved.json", None, 400),
    ("map?arg=--map%3Dsaved.json", None, 400), ("forecast?arg=load.csv", None, 400), ("hosts?where=", None, 400),
    ("sim/gossip", {"platform": "saved.json"}, 400), ("survey", {"report": "page.html"}, 400),
    ("probe", "not json", 400), ("probe", "[" * 100_000, 400), ("cost?arg=n1", None, 400), ("jobs?arg=resume&arg=1", None, 400),
], ids=range(12))
def test_the_api_refuses_what_it_does_not_offer(served, path, body, status):
    answer = served[1].ask(f"/api/{path}", body, **{"Content-Type": "application/json"})
    assert answer[0] == status and set(json.loads(answer[1])["error"]) == {"cause", "remedy"}


def test_it_has_only_its_users_rights(served):
    grid, _ = served
    with Portal(grid.add_user("reader", "read")) as portal:
        assert portal.ask("/api/hosts")[0] == 200
        status, text = portal.ask("/api/vcluster/add", {"arg": ["mine", "n2"], "users": "reader", "for": "1h"})
        assert status == 409 and "admin" in text
    assert grid.founder.json("vcluster", "list")["clusters"] == []
    with Portal(grid.home("nobody")) as portal:
        assert portal.ask("/metrics")[1].endswith("\nisobar_up 0\n")


def test_prometheus_scrapes_it_with_the_examples(served, tmp_path):
    grid, portal = served
    subprocess.run(["promtool", "check", "metrics"], input=portal.ask("/metrics")[1], text=True, check=True)
    shutil.copytree(ROOT / "examples" / "monitoring", tmp_path, dirs_exist_ok=True)
    shutil.copy(portal.metrics_file, tmp_path)
    settings = tmp_path / "prometheus.yml"
    settings.write_text(settings.read_text().replace("127.0.0.1:7448", urlsplit(portal.url).netloc).replace("15s", "2s"))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        place = f"127.0.0.1:{spare.getsockname()[1]}"

    def query(expression):
        with contextlib.suppress(ConnectionError):
            status, text = fetch(f"http://{place}", "/api/v1/query?" + urlencode({"query": expression}))
            return status == 200 and json.loads(text)["data"]["result"]

    server = subprocess.Popen(["prometheus", f"--config.file={settings}", f"--web.listen-address={place}",
                               f"--storage.tsdb.path={tmp_path / 'data'}", "--log.level=error"])
    try:
        (note,) = eventually(lambda: query("isobar_host_property_info"))
        assert note["metric"]["value"] == AWKWARD.replace("\x1b", "?")
        assert {each["metric"]["link"]: 8 * float(each["value"][1]) for each in query("isobar_link_capacity_bytes_per_second")} == \
            {link["name"]: link["capacity_bps"] for link in grid.founder.json("map")["links"]}
        # Two hosts have no shared link, and are well, so the examples are widened to what there is.
        for panel in json.loads((tmp_path / "grafana-dashboard.json").read_text())["panels"]:
            assert query(panel["targets"][0]["expr"].replace("$site", ".*").replace('{kind="shared"}', "")), panel["title"]
        for name in set(re.findall(r"isobar_\w+", (tmp_path / "alerts.yml").read_text())):
            assert query(name), name
    finally:
        server.kill()
        server.wait()


def test_text_stays_text_in_pictures_tables_and_the_terminal(served, tmp_path):
    grid, _ = served
    home, shown = grid.founder, AWKWARD.replace("\n", "?").replace("\x1b", "?")
    assert_refused(grid.home("odd").run("agent", "--name", AWKWARD, "--listen", "127.0.0.1:0"), "name")
    assert shown in home.output("domains", "n2")
    home.output("run", "-w", "n2", "--", "echo", AWKWARD)
    assert "\x1b" not in (audit := home.output("audit")) and "<img src=x>" in audit

    saved = home.json("map")
    for link in saved["links"]:
        link["name"], link["paths"] = AWKWARD, link["paths"] * 3  # No cut, so it is drawn by name.
    (tmp_path / "map.json").write_text(json.dumps(saved))
    svg, dot, text = (home.output("map", "--map", tmp_path / "map.json", "--format", form) for form in ("svg", "dot", "text"))
    for picture in svg, subprocess.run(["dot", "-Tsvg"], input=dot, capture_output=True, text=True, check=True).stdout:
        assert shown in "".join(xml.fromstring(picture).itertext())
    assert shown in text

    (tmp_path / "=1+1.json").write_text(json.dumps(home.json("map")))
    home.run("sim", "gossip", "--platform", "=1+1.json", "--duration", "20s", "--policy", "random,adaptive", "--csv", "out.csv",
             cwd=tmp_path, check=True)
    cells = [cell for row in csv.reader((tmp_path / "out.csv").open()) for cell in row if "1+1" in cell]
    assert cells and not any(cell.startswith("=") for cell in cells)


def test_hosts_watch_redraws_a_terminal(grid):
    ours, theirs = pty.openpty()
    watcher = subprocess.Popen([ISOBAR, "hosts", "--watch"], stdout=theirs,
                               env={**os.environ, "ISOBAR_HOME": str(grid.founder.path), "TERM": "xterm"})
    os.close(theirs)
    screen = bytearray()
    shows = lambda text: screen.extend(os.read(ours, 65536)) or text in screen.split(b"\x1b[H")[-1]
    try:
        eventually(lambda: shows(b"n1 "))
        grid.add_host("n2")
        eventually(lambda: shows(b"n2 "))
    finally:
        watcher.kill()
        watcher.wait()
    assert_refused(grid.founder.run("hosts", "--watch", "n9"), "n9")


def test_a_report_that_cannot_be_written_costs_no_survey(served, tmp_path):
    home = served[0].founder
    assert_refused(home.run("survey", "--report", tmp_path / "missing" / "page.html"), "page.html")


def test_completion_follows_the_commands(served):
    def complete(*words):
        script = f'. {ROOT}/packaging/completion.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _isobar "$1"; echo "${{COMPREPLY[@]}}"'
        return subprocess.check_output(["bash", "-c", script, "-", ISOBAR, *words], text=True,
                                       env={**os.environ, "ISOBAR_HOME": str(served[0].founder.path)}).split()

    assert complete("surv") == ["survey"]
    assert complete("vcluster", "") == ["add", "remove", "list"]
    assert complete("map", "--format", "s") == ["svg", "slurm", "simgrid"]
    assert complete("web", "--li") == ["--listen"]
    assert "--watch" in complete("hosts", "--")
    assert complete("probe", "n1", "") == ["n1", "n2"]
    assert complete("run", "--", "") == []
