"""System calls per operation, counted by strace inside the stretches that weft-bench times."""

import json
import os
import re
import subprocess
from collections import Counter

import pytest

# A timed stretch begins and ends by reading this clock, which takes a real system call.
MARK = "clock_gettime(CLOCK_PROCESS_CPUTIME_ID"

# A busy thread polls as time passes, so a slower machine makes more of these.
POLLS = {"epoll_wait", "epoll_pwait", "epoll_pwait2"}
BATCH = 64


@pytest.fixture
def calls(program, tmp_path):
    """Returns how many operations were done, and the calls that were made meanwhile, by name."""

    def count(workload, subject="weft"):
        log = tmp_path / "calls"
        command = ["strace", "-f", "-o", log, program("weft-bench").path, workload, "--brief"]
        options = ["--json", "--subject", subject, "--threads", "1", "--buses", "1"]
        environment = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}  # It cannot be traced.
        output = subprocess.check_output(command + options, env=environment, timeout=120)
        timed = "\n".join(log.read_text().split(MARK)[1::2])
        return json.loads(output)["ops"], Counter(re.findall(r"^\d+ +(\w+)\(", timed, re.MULTILINE))

    return count


def other_than(made, names):
    return sum(count for name, count in made.items() if name not in names)


def test_a_full_socket_is_read_a_batch_at_a_time(calls):
    frames, made = calls("pdo-rx")
    assert frames / BATCH <= made["recvmmsg"] <= 2 * frames / BATCH
    assert other_than(made, {"recvmmsg"}) <= frames / 10


def test_outputs_are_written_a_batch_at_a_time(calls):
    frames, made = calls("pdo-tx")
    assert frames / BATCH <= made["sendmmsg"] <= 2 * frames / BATCH
    assert other_than(made, {"sendmmsg"}) <= frames / 5


@pytest.mark.parametrize("subject, arms", [("weft", 1), ("weft-edge", 0)])
def test_an_event_costs_one_call_to_arm_or_none(calls, subject, arms):
    events, made = calls("chain", subject)
    assert made["write"] >= events
    assert arms * (events - 1) <= made["epoll_ctl"] <= arms * made["read"]


@pytest.mark.parametrize("workload", ["pdo-core", "sim", "sdo", "tasks"])
def test_work_inside_the_process_needs_no_calls_but_polls(calls, workload):
    operations, made = calls(workload)
    setting_up = 100  # Threads that start and stop.
    assert other_than(made, POLLS) <= setting_up + operations / 1000
