import json
import random

from conftest import Home, assert_refused, eventually


def test_files_are_backtested_in_order_with_no_grid(tmp_path):
    chance = random.Random(1)
    values = [round(chance.gauss(50, 5), 2) for _ in range(400)]
    rows = [(1_700_000_000 + 60 * i, value) for i, value in enumerate(values)]
    clean, saved = tmp_path / "clean.csv", tmp_path / "saved 12:00.txt"
    clean.write_text("time,value\n" + "".join(f"{time},{value}\n" for time, value in rows))
    saved.write_text("Report\r\n\r\nZeit\tWert\r\n" + "".join(f"{time}\t{value}\r\n" for time, value in rows)
                     .replace(".", ","), encoding="utf-16")
    home = Home(tmp_path / "home")
    first, second = home.json("forecast", clean, saved, "--backtest")["series"]
    assert (first["name"], second["name"]) == ("value", "Wert")
    assert [point["actual"] for point in first["points"]] == values[1:]
    assert first["points"] == second["points"]
    assert first["low"] < first["predicted"] < first["high"]
    assert first["record"]["mean_error"] < first["record"]["last_value_mean_error"]

    piped = json.loads(home.run("forecast", "-", "--horizon", "10min", "--json", input=clean.read_text()).stdout)
    assert piped["series"][0]["mean"]["samples"] == 10
    assert "mean of 10 min" in home.output("forecast", clean, "--horizon", "10", "--backtest")
    assert_refused(home.run("forecast", clean, "--horizon", "0"), "horizon")
    assert_refused(home.run("forecast", tmp_path / "missing.csv"), "No such file")
    assert_refused(home.run("forecast", "/dev/zero"), "larger than")
    assert not home.path.exists()


def test_failed_iperf3_runs_are_left_out_of_a_joined_series(tmp_path):
    files = [tmp_path / f"{i}.json" for i in range(3)]
    for i, file in enumerate(files):
        ending = {"error": "refused"} if i == 1 else {"end": {"sum_received": {"bits_per_second": 9e7}}}
        file.write_text(json.dumps({"start": {"timestamp": {"timesecs": 1e9 + i}}, "intervals": [], **ending}))
    home = Home(tmp_path / "home")
    joined = home.json("forecast", "--join", *files)
    assert (joined["series"][0]["samples"], joined["series"][0]["predicted"]) == (2, 9e7)
    assert "refused" in joined["notes"][0]
    assert_refused(home.run("forecast", files[1]), "1.json", "refused")


def test_live_series_of_another_host(grid):
    grid.add_host("n2")
    eventually(lambda: len(grid.founder.json("history", "n2", "memory_free_bytes")["points"]) > 1)
    series, = grid.founder.json("forecast", "n2:memory_free_bytes", "--horizon", "10min")["series"]
    assert series["unit"] == "B" and 0.5 < series["mean"]["predicted"] / series["last"] < 2
    assert_refused(grid.founder.run("forecast", "n2:nothing"), "isobar history n2")
