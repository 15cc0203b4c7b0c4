"""undine-gpu-check, on the emulated GPU."""

import os
import re
import subprocess
from pathlib import Path

import pytest

PROGRAM = Path(os.environ["UNDINE"]).with_name("emulated_gpu_check")
SMALL = ["--resolution", "16", "--frames", "1"]
# The kernel that hands particles to their bricks, in float only.
KERNEL = "FindParticleBricksINS_6ConfigIf"
KERNEL_LINE = r"(?m)^  in stage sort, kernel ParticlesProgram<float, FindParticleBricks<"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """However a case ends, it leaves no file."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    yield
    assert list(tmp_path.iterdir()) == []


def check(*words, status=0, fault=None):
    env = {**os.environ, "EMULATED_FAULT": fault} if fault else None
    done = subprocess.run([PROGRAM, *words], capture_output=True, text=True, env=env, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def verdicts(output):
    return dict(re.findall(r"(?m)^(\S+)\n(?:.+\n)*?  (ok|FAILED) after", output))


def test_cases_are_listed_and_chosen():
    names = check("--list").split()
    parity = [name for name in names if "/" in name]
    timing = ["stages", "bake", "cpu_threads"]
    assert names == ["device", *parity, *timing]
    assert len(set(parity)) == 36
    assert check("--list", "--parity-only").split() == ["device", *parity]
    assert check("--list", "--timing-only").split() == ["device", *timing]
    assert check("--list", "floating").split() == ["floating/float", "floating/double"]
    assert check("--list", "bake", "shot/double").split() == ["shot/double", "bake"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sho", "there is no case sho"),
        ("--parity-only --timing-only", "excludes"),
        ("shot --timing-only", "excludes"),
        ("--in-process --timeout 5", "excludes"),
        ("--frames 0", "--frames"),
    ],
)
def test_a_wrong_command_line_runs_nothing(words, message):
    output = check(*words.split(), status=2)
    assert message in output
    assert verdicts(output) == {}


@pytest.mark.parametrize("words", [[], ["--in-process"]])
def test_one_case_runs_alone(words):
    output = check("floating/float", *words)
    assert verdicts(output) == {"floating/float": "ok"}
    assert "multigrid/float/cuda" in output
    assert "kernel" not in output


def test_the_timings_cover_stages_a_cache_and_each_count_of_threads():
    output = check("--timing-only", *SMALL)
    assert verdicts(output) == dict.fromkeys(["device", "stages", "bake", "cpu_threads"], "ok")
    assert output.count("2048 of 2048 particles") == 2
    assert output.count("multigrid/float/cuda") == 2
    assert re.search(r"p2g +\d+\.\d+ ms a substep", output)
    assert re.search(r"with [1-9][\d.]* kB of cache", output)
    threads = [int(count) for count in re.findall(r"(\d+) threads? ", output)]
    assert threads[:-1] == [2**power for power in range(len(threads) - 1)]
    assert threads[-1] <= os.cpu_count()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="it needs Linux")
def test_the_cpu_is_timed_up_to_the_cores_that_it_may_use():
    words = ["taskset", "-c", str(min(os.sched_getaffinity(0))), PROGRAM, "cpu_threads", *SMALL]
    assert re.findall(r"(\d+) threads? ", subprocess.check_output(words, text=True)) == ["1"]


@pytest.mark.parametrize(
    ("kind", "message"),
    [("fault", "an illegal memory access"), ("crash", "crashed with signal 6")],
)
def test_a_fault_names_its_kernel_and_spares_the_next_case(kind, message):
    output = check("floating", status=1, fault=f"{kind} {KERNEL}")
    assert verdicts(output) == {"floating/float": "FAILED", "floating/double": "ok"}
    assert message in output
    assert re.search(KERNEL_LINE, output)
    assert "1 of 2 cases passed" in output
    assert "Failed: floating/float\n" in output


def test_a_fault_in_this_process_names_its_kernel():
    output = check("floating/float", "--in-process", status=1, fault=f"fault {KERNEL}")
    assert re.search(KERNEL_LINE, output)


def test_a_fault_that_the_retry_chain_hides_is_still_named():
    output = check("retries/float", status=1, fault="fault ConvertItemsIfd")
    assert "kernel MapProgram<ConvertItems<float, double>" in output


@pytest.mark.parametrize("case", ["stages", "bake"])
def test_a_timing_that_faults_is_run_again_to_name_the_kernel(case):
    output = check(case, *SMALL, status=1, fault=f"fault {KERNEL}")
    first, second = output.split("running it again")
    assert "in stage" not in first
    assert re.search(KERNEL_LINE, second)


def test_a_case_that_hangs_is_killed_and_named_as_the_check_goes():
    words = [PROGRAM, "defaults/float", "cpu_threads", *SMALL, "--timeout", "4"]
    env = {**os.environ, "EMULATED_FAULT": "hang MapProgram"}
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=env) as process:
        first = process.stdout.readline()
        assert process.poll() is None
        output = first + process.stdout.read()
    assert process.returncode == 1
    assert verdicts(output) == {"defaults/float": "FAILED", "cpu_threads": "ok"}
    assert re.search(r"killed at its time limit of 4 s\n  in stage \w+, kernel MapProgram<", output)


def test_the_whole_check_keeps_to_its_time():
    output = check("defaults", "--total-time", "0.5", status=1, fault="hang MapProgram")
    assert verdicts(output) == {"defaults/float": "FAILED"}
    assert "Not run, for lack of time: defaults/double\n" in output


def test_without_a_gpu_only_the_cpu_is_timed():
    output = check(*SMALL, status=1, fault="absent")
    assert verdicts(output) == {"device": "FAILED", "cpu_threads": "ok"}
    assert "Not run, for lack of a GPU: defaults/float " in output


@pytest.mark.parametrize(
    ("kind", "message"), [("skip", "DIFFERS from the CPU"), ("race", "does not repeat")]
)
def test_a_wrong_answer_fails(kind, message):
    output = check("floating/float", status=1, fault=f"{kind} ConstrainAtWalls")
    assert message in output


def test_a_timing_fails_if_the_liquid_does_not_move():
    output = check("stages", *SMALL, status=1, fault="skip GatherProgram")
    assert "top speed of 0.00 m/s" in output


@pytest.mark.slow
def test_a_sound_device_passes_every_parity_case():
    output = check("--parity-only", "--timeout", "1800", "--total-time", "3000")
    assert "37 of 37 cases passed" in output
