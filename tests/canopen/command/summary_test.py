"""`weft dump --summary`."""

import json

import pytest


@pytest.fixture
def write(tmp_path):
    def write(*frames, in_order=True):
        """Each frame is (seconds, "ID#DATA")."""
        frames = sorted(frames, key=lambda frame: frame[0]) if in_order else frames
        lines = (f"({1000 + time:.6f}) can0 {frame}\n" for time, frame in frames)
        (tmp_path / "bus.log").write_text("".join(lines))
        return tmp_path / "bus.log"

    return write


@pytest.fixture
def summarize(weft, write):
    return lambda *frames, **how: weft.json("dump", write(*frames, **how), "--summary")[0]


def beats(frame, first, last, step=100):
    """From and to times in milliseconds."""
    return [(ms / 1000, frame) for ms in range(first, last + 1, step)]


def findings(summary, *keys):
    return [tuple(finding.get(key) for key in keys) for finding in summary["findings"]]


def test_a_healthy_bus_has_traffic_and_no_findings(weft, write, summarize):
    frames = [
        *beats("705#7F", 0, 400),
        (0.401, "000#0105"),
        (0.402, "705#05"),  # A new state is told at once.
        *beats("705#05", 500, 2000),
        *beats("080#", 0, 2000, 10),
        *beats("185#0102", 1, 2000, 10),
        (1, "205#01"),
        (1.1, "605#4000100000000000"),
        (1.101, "585#4300100092010200"),
    ]
    summary = summarize(*frames)
    assert (summary["frames"], summary["time"], summary["seconds"]) == (len(frames), 1000, 2)
    assert summary["nodes"] == [
        {
            **{"node": 5, "frames": 226, "tpdos": 200, "rpdos": 1, "sdos": 2, "heartbeats": 22},
            **{"gaps": 0, "emergencies": 0, "aborts": 0, "unanswered": 0},
            **{"period": 0.1, "longest_interval": 0.1, "state": "operational"},
        }
    ]
    assert summary["findings"] == []
    text = weft("dump", write(*frames), "--summary").stdout
    assert text.startswith("can0: 427 frames in 2.000 s, from 1000.000000, SYNC every 10.0 ms\n")
    assert text.endswith("No findings.\n")


def test_gaps_and_silences_are_dated_by_the_last_beat(summarize):
    summary = summarize(
        *beats("702#05", 0, 500) + beats("702#05", 700, 3000),
        *beats("703#05", 0, 1000),
        *beats("704#05", 100, 100) + beats("704#05", 900, 3000),
        *beats("705#05", 0, 1200) + [(2, "705#00")],
        *beats("080#", 0, 2400) + beats("080#", 2800, 3000),
    )
    assert findings(summary, "kind", "node", "time", "seconds") == [
        ("gap", 4, 1000.1, 0.8),
        ("gap", 2, 1000.5, 0.2),
        ("silent", 3, 1001, 2),
        ("gap", 5, 1001.2, 0.8),
        ("boot-up", 5, 1002, None),
        ("gap", None, 1002.4, 0.4),
    ]


def test_a_boot_up_after_a_loss_of_power_is_not_folded_into_the_first(summarize):
    summary = summarize((0, "705#00"), (0.01, "705#00"), *beats("705#05", 100, 900), (3, "705#00"))
    assert findings(summary, "kind", "count") == [("boot-up", 2), ("gap", 1), ("boot-up", 1)]


def test_a_longer_heartbeat_that_was_configured_is_no_gap(summarize):
    change = [(0.51, "605#2B171000E8030000"), (0.52, "585#6017100000000000")]
    summary = summarize(*beats("705#05", 0, 500), *change, *beats("705#05", 1500, 9000, 1000))
    assert summary["findings"] == []


def test_aborts_and_unanswered_requests(summarize):
    summary = summarize(
        (0.0, "602#4000200100000000"),
        (0.1, "582#8000200100000206"),
        (0.2, "603#4000100000000000"),
        (0.3, "603#8000100000000405"),
        (0.4, "604#4018100100000000"),
        (0.5, "604#4018100100000000"),
        (0.6, "605#4008100000000000"),
        (0.7, "585#4108100020000000"),
        (0.8, "605#6000000000000000"),
        (0.9, "706#R"),
        (1.0, "706#R"),
        (1.1, "706#05"),
        (9.0, "607#4000100000000000"),
    )
    assert findings(summary, "kind", "node", "object", "count", "by", "code") == [
        ("abort", 2, "2000:01", 1, "server", 0x06020000),
        ("unanswered", 3, "1000:00", 1, None, None),
        ("abort", 3, "1000:00", 1, "client", 0x05040000),
        ("unanswered", 4, "1018:01", 2, None, None),
        ("unanswered", 5, "1008:00", 1, None, None),
        ("unanswered-guarding", 6, None, 1, None, None),
        ("open", 7, "1000:00", 1, None, None),
    ]
    assert [node["unanswered"] for node in summary["nodes"]] == [0, 1, 2, 1, 1, 0]


def test_emergencies_and_error_frames_are_named(summarize):
    codes = ["3023", "1131", "0573", "0573", "FE73", "0000"]
    frames = [(i, f"085#{code}010000000000") for i, code in enumerate(codes)]
    summary = summarize(*frames, (9, "20000040#0000000000000000"))
    assert findings(summary, "message", "count") == [
        ("emergency 2330: earth leakage (drive) or load dump (I/O) at the outputs", 1),
        ("emergency 3111: over-voltage on L1", 1),
        ("emergency 7305: incremental encoder 1 fault", 2),
        ("emergency 73FE: sensor", 1),
        ("error reset", 1),
        ("error frame: bus-off", 1),
    ]
    assert summary["nodes"][0]["emergencies"] == 5


def test_the_load_accounts_for_every_bit(summarize):
    full = "181#0102030405060708"
    summary = summarize(*beats(full, 0, 64000, 1000), *beats(full, 20001, 20999, 1))
    assert [span["offset"] for span in summary["load"]] == list(range(0, 64, 8))
    assert [span["frames"] for span in summary["load"]] == [8, 8, 1007, 8, 8, 8, 8, 9]
    assert sum(span["bits"] for span in summary["load"]) == 111 * summary["frames"]
    assert summary["most_bits_per_second"] == 111 * 1000


def test_times_that_jump_are_reported_and_make_no_gaps(summarize):
    parts = [beats("705#05", start, start + 1000) for start in (0, 1_700_000_000_000, 5000)]
    summary = summarize(*sum(parts, []), in_order=False)
    assert summary["seconds"] == pytest.approx(3, abs=0.001)
    assert findings(summary, "kind") == [("time-jump",), ("time-jump",)]


def test_a_log_without_times_still_has_counts_and_findings(weft):
    log = "can0 705 [1] 05\ncan0 085 [8] 10 23 01 00 00 00 00 00\n"
    (summary,) = weft.json("dump", "-", "--summary", input=log)
    assert (summary["frames"], summary["seconds"], summary["load"]) == (2, None, [])
    assert findings(summary, "kind", "time") == [("emcy", None)]
    assert "\nnode 5: emergency 2310" in weft("dump", "-", "--summary", input=log).stdout


def test_a_network_file_shows_who_is_missing(weft, write, examples):
    log = write(*[(0, f"70{node}#05") for node in (2, 3, 5)])
    (summary,) = weft.json("dump", log, "--summary", "--network", examples / "machine.yml")
    assert findings(summary, "kind", "node") == [("absent", 4)]


def test_days_of_ever_new_findings_give_a_short_summary(summarize):
    summary = summarize(*[(20 * i, f"085#{i + 0x1010:04X}010000000000") for i in range(20000)])
    assert len(summary["findings"]) == 9 and len(summary["load"]) <= 16
    assert sum(finding["count"] for finding in summary["findings"]) == 20000


def test_a_live_bus_is_summed_up_at_the_end(peer):
    process = peer.start("dump", "BUS", "--summary", "--json")
    assert "listening" in process.stderr.readline()
    peer.send("705#05", "085#1023010000000000")
    peer.socket.close()
    summary = json.loads(process.communicate()[0])
    assert summary["frames"] == 2 and findings(summary, "kind", "code") == [("emcy", 0x2310)]
