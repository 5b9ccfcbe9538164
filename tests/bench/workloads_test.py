"""Each workload runs briefly. weft-bench itself checks, by sums, that the work was done."""

import pytest

GROWTH = 16  # Queues that are first needed, or fuller, after the warm-up.

# The subjects that every build has, and how often Weft may allocate in a whole run.
WORKLOADS = {
    "tasks": ({"weft", "floor"}, 0),
    "strands": ({"weft"}, 0),
    "chain": ({"weft", "floor", "weft-edge", "floor-edge"}, 0),
    "wake": ({"weft", "weft-spin", "floor"}, 0),
    "pdo-rx": ({"weft", "floor"}, 0),
    "pdo-paced": ({"weft", "floor", "weft-delay", "floor-delay"}, GROWTH),
    "pdo-delay": ({"weft", "floor", "weft-delay", "floor-delay"}, GROWTH),
    "pdo-tx": ({"weft", "floor"}, 0),
    "cycle": ({"weft", "floor"}, GROWTH),
    "pdo-core": ({"weft", "floor"}, 0),
    "sim": ({"weft"}, 0),
    "mappings": ({"weft", "weft-packed", "weft-sparse", "weft-29bit", "weft-mixed"}, GROWTH),
    "plant": ({"weft", "sim"}, GROWTH),
    "skew": ({"weft", "fixed-split"}, 0),
    "jitter": ({"weft", "floor"}, 0),
    "gantry": ({"weft", "weft-own", "floor"}, 8 * GROWTH),
    "axes": ({"weft", "by-hand", "floor"}, 0),
    "sdo": ({"weft", "weft-apart"}, GROWTH),
    "sdo-block": ({"weft", "weft-apart"}, None),
    "boot": ({"weft"}, None),
    "nodes": ({"weft"}, None),
    "buses": ({"weft"}, None),
    "echo": ({"weft"}, 0),
    "gateway": ({"weft"}, None),
    "monitor": ({"weft", "weft-http", "unwatched"}, None),
    "scrape": ({"weft"}, None),
    "eds": ({"weft"}, None),
    "dump": ({"weft", "weft-json"}, None),
}


@pytest.fixture
def bench(program):
    return program("weft-bench")


@pytest.mark.parametrize("workload", WORKLOADS)
def test_the_work_is_done(bench, workload):
    subjects, allowed = WORKLOADS[workload]
    rows = bench.json(workload, "--brief")
    assert subjects <= {row["subject"] for row in rows}
    for row in rows:
        assert row["workload"] == workload
        assert row["ops_per_s"] > 0 and row["cpu_ns_per_op"] > 0
        if row["subject"].startswith("weft") and allowed is not None:
            assert round(row["allocations_per_op"] * row["ops"]) <= allowed


def test_allocations_are_counted(bench):
    [row] = bench.json("nodes", "--brief", "--subject", "weft")
    assert row["ops"] == 2 * 126 and row["allocations_per_op"] >= 1


@pytest.mark.parametrize("workload", ["pdo-core", "sim", "tasks", "strands", "sdo", "axes"])
def test_work_inside_the_process_takes_no_lock(bench, workload):
    starting_and_stopping = 64
    for row in bench.json(workload, "--brief", "--subject", "weft"):
        assert row["locks_per_op"] * row["ops"] <= starting_and_stopping


def test_a_full_socket_takes_less_than_a_lock_per_batch(bench):
    [row] = bench.json("pdo-rx", "--brief", "--subject", "weft", "--threads", 1)
    assert 0 < row["locks_per_op"] < 1 / 64


def test_no_workload_is_left_out(bench):
    listed = bench("--help").stdout.split("workloads:\n")[1].splitlines()
    assert {line.split()[0] for line in listed} == {*WORKLOADS, "machine"}  # It needs vcan.


def test_threads_and_buses_replace_the_workloads_own(bench):
    rows = bench.json("pdo-rx", "--brief", "--threads", 3, "--buses", 5, "--subject", "weft")
    assert [(row["subject"], row["threads"], row["buses"]) for row in rows] == [("weft", 3, 5)]


def test_a_ratio_is_that_of_the_medians(bench):
    rows = {row["subject"]: row for row in bench.json("pdo-core", "--runs", 3, "--ms", 5)}
    expected = rows["weft"]["ops_per_s"] / rows["floor"]["ops_per_s"]
    assert rows["weft"]["times_better"]["floor"] == pytest.approx(expected, abs=0.001)


def test_the_table_has_a_row_per_subject_with_latencies(bench):
    rows = [line for line in bench("wake", "--brief").stdout.splitlines() if "p99" in line]
    assert [row.split()[0] for row in rows[:3]] == ["weft", "weft-spin", "floor"]


@pytest.mark.parametrize(
    "args, cause",
    [
        ([], "name a workload"),
        (["tasks", "task"], "no workload 'task'"),
        (["tasks", "--threads", "0"], "--threads needs a number from 1 to 64"),
        (["tasks", "--buses"], "--buses needs a value"),
        (["tasks", "--fast"], "no option --fast"),
        (["tasks", "--subject", "other"], "no subject 'other'"),
    ],
)
def test_bad_usage_gets_one_line(bench, args, cause):
    result = bench(*args, status=2)
    assert cause in result.stderr and result.stderr.count("\n") == 1
    assert result.stdout == ""


def test_a_run_that_fails_gives_no_figures(bench, tmp_path):
    result = bench("nodes", "--brief", "--eds", tmp_path / "absent.eds", status=1)
    assert "absent.eds" in result.stderr
    assert result.stdout == ""
