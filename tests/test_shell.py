"""The real program: pipes, signals, terminals and tight limits."""

import fcntl
import functools
import os
import pty
import re
import signal
import struct
import subprocess
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from spectral_cli import resources
from tests.helpers import (
    IRIS,
    PENGUINS,
    PROGRAM,
    RINGS,
    blobs,
    environment,
    refusal,
    save,
    shell,
    spectral,
    write,
)


def test_help_loads_no_numerical_library():
    imports = shell("spectral cluster --help", PYTHONPROFILEIMPORTTIME="1").err
    assert "click" in imports and not any(name in imports for name in ("numpy", "pyarrow", "rich"))


def test_a_closed_pipe_ends_it_silently_by_the_signal():
    result = shell(f"spectral cluster {save(blobs(60_000)[0])} -k 3 -q | head -1")
    assert (result.status, result.text, result.err) == (128 + signal.SIGPIPE, "row,cluster\n", "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_while_writing_leaves_the_old_file_and_nothing_else(number):
    spectral("cluster", RINGS, "-k", 3, "--save-model", "model.npz", "-o", write("old.csv", ""))
    write("old.csv", "old")
    command = [*PROGRAM, "predict", "model.npz", "-", "-q", "-o", "old.csv"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A job in the background inherits an ignored SIGINT, which the program would respect.
    listening = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, env=environment(), preexec_fn=listening, **pipes) as child:
        before = sorted(os.listdir())
        child.stdin.write(b"x,y\n" + b"1.5,2.5\n" * 3_000_000)  # returns once most has been read
        child.send_signal(number)
        assert (child.wait(20), child.stderr.read()) == (-number, b"")
        child.stdin.raw.close()
    assert Path("old.csv").read_text() == "old"
    # Without nameless files, as on NFS, SIGKILL leaves a hidden draft.
    left = [name for name in sorted(os.listdir()) if number != signal.SIGKILL or name[0] != "."]
    assert left == before


def test_a_full_disk_leaves_the_old_file():
    result = shell(f"ulimit -f 1; spectral cluster {RINGS} -k 3 -o {write('old.csv', 'old')}")
    assert result.status == 1 and result.err.startswith("Error: cannot write old.csv")
    assert sorted(os.listdir()) == ["bin", "old.csv"] and Path("old.csv").read_text() == "old"
    result = shell(f"spectral cluster {RINGS} -k 3 > /dev/full")
    assert result.status == 1 and "No space left" in result.err


def test_an_unusable_output_is_found_before_the_input_is_read():
    assert "cannot write no/folder.csv" in refusal("cluster", "absent.csv", "-o", "no/folder.csv")
    assert "is a folder" in refusal("cluster", "absent.csv", "--save-model", ".")


def test_an_output_never_replaces_its_input_with_less():
    text = IRIS.read_text()
    os.symlink(write("flowers.csv", text), "link.csv")
    assert "replace the input" in refusal("cluster", "flowers.csv", "-o", "link.csv")
    titled = write("titled.csv", "# from the field\n" + text)
    assert "replace the input" in refusal("cluster", titled, "--append", "-o", titled)
    spectral("cluster", "flowers.csv", "-k", 3, "--append", "-o", "flowers.csv")
    lines = Path("flowers.csv").read_text().splitlines()
    assert [line.rpartition(",")[0] for line in lines] == text.splitlines()


def test_any_threads_give_the_same_labels_under_a_ulimit_with_no_home():
    path = save(blobs(30_000, 12)[0], "points.csv")
    runs = f"seq 1 3 7 | xargs -P3 -I@ spectral cluster {path} -k 3 -q --threads @ -o @.csv"
    result = shell(f"ulimit -v 2000000; {runs}", HOME="/nonexistent")
    assert (result.status, result.err) == (0, "")
    expected = spectral("cluster", path, "-k", 3).out
    assert all(Path(f"{n}.csv").read_bytes() == expected for n in (1, 4, 7))


def test_work_that_would_not_fit_is_refused_with_a_cheaper_route():
    message = refusal("cluster", save(np.zeros((1_000_000, 2))), "--graph", "full")
    assert "needs about 43.7 TB" in message and "Leave out --graph" in message


def on_terminal(arguments, columns=80, **changes):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    settings = environment(**{"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": ""} | changes)
    command = ["bash", "-c", f"{arguments}; echo; echo END"]
    with subprocess.Popen(command, env=settings, stdin=theirs, stdout=theirs, stderr=theirs):
        shown = b""
        while not shown.endswith(b"END\r\n"):
            shown += os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    return shown.decode()


def test_a_terminal_gets_colour_and_no_binary():
    shown = on_terminal(f"spectral embed {IRIS}")
    assert "nothing was saved" in shown and "\x1b[1m" in shown and "█" in shown
    assert "PK" not in shown


def test_no_colour_ascii_and_a_narrow_terminal():
    shown = on_terminal(f"spectral estimate-k {RINGS}", 40, NO_COLOR="1", LC_ALL="C")
    lines = [line.rpartition("\x1b[K")[2] for line in shown.split("\r\n")]
    assert shown.isascii() and "#" in shown and "\x1b" not in "".join(lines)
    assert max(map(len, lines)) <= 40


def test_a_long_step_shows_a_bar_on_a_terminal_and_a_line_in_a_log():
    slow = f"(sleep 2.5; cat {IRIS}) | spectral cluster - -k 3 -o out.csv"
    environment()  # makes the program's folder, before two threads ask for it
    with ThreadPoolExecutor() as pool:  # both only wait
        logged = pool.submit(shell, slow)
        assert re.search("Opening ─*━", on_terminal(slow))
    assert logged.result().err.count("s] Opening\n") == 1


@pytest.mark.parametrize("kind", ["bash", "zsh", "fish"])
def test_completion_scripts(kind):
    assert "_SPECTRAL_COMPLETE" in shell(f"spectral completion {kind}").text


def test_bash_completes_options_and_their_values():
    words = (
        "COMP_WORDS=(spectral cluster --method kme); COMP_CWORD=3; _spectral_completion spectral"
    )
    result = shell(f'eval "$(spectral completion bash)"; {words}; echo "${{COMPREPLY[@]}}"')
    assert result.text == "kmeans kmedians kmedoids\n"


def test_predict_answers_an_endless_pipe_as_rows_arrive():
    fit = spectral("cluster", PENGUINS, "-k", 3, "--columns", "bill*", "--save-model", "model.npz")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(
        [*PROGRAM, "predict", "model.npz", "-"], env=environment(), **pipes
    ) as child:
        child.stdin.write(b"bill_length_mm,bill_depth_mm\n39.1,18.7\n")
        assert child.stdout.readline() == b"row,cluster,far\n"
        assert child.stdout.readline() == b"1,%d,false\n" % fit.table["cluster"][0]
        time.sleep(0.2)
        child.stdin.write(b"300,18\n")
        assert child.stdout.readline().endswith(b",true\n")


def test_budgets_come_from_the_environment_slurm_and_parent_cgroups(tmp_path):
    for name, text in {
        "proc/self/cgroup": "0::/user.slice/job\n",
        "sys/fs/cgroup/user.slice/cpu.max": "100000 100000\n",
        "sys/fs/cgroup/user.slice/memory.max": f"{4 << 30}\n",
        "sys/fs/cgroup/user.slice/job/memory.max": "max\n",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write(name, text)
    slurm = {"SLURM_CPUS_PER_TASK": "6", "SLURM_MEM_PER_CPU": "100", "SLURM_CPUS_ON_NODE": "6"}
    assert resources.default_threads({}, tmp_path) == 1
    assert resources.default_threads(slurm, tmp_path) == 6
    assert resources.default_threads(slurm | {"OMP_NUM_THREADS": "3,1"}, tmp_path) == 3
    limits = resources.memory_limits(slurm, tmp_path)
    assert (limits["the cgroup"], limits["the Slurm job"]) == (4 << 30, 600 << 20)
    both = resources.memory_limits(slurm | {"SLURM_MEM_PER_NODE": "9000"}, tmp_path)
    assert both["the Slurm job"] == 600 << 20


def test_a_cgroup_is_found_whatever_the_order_of_its_controllers(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    os.makedirs("proc/self"), os.makedirs("sys/fs/cgroup/cpu,cpuacct/job")
    write("proc/self/cgroup", "4:cpuacct,cpu:/job\n")
    write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "300000\n")
    write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n")
    assert resources.default_threads({}, tmp_path) == 3


def test_a_limit_on_data_is_a_budget():
    result = shell(f"ulimit -d 700000; spectral cluster {save(blobs(6000)[0])} --graph full")
    assert result.status == 1 and "ulimit -d allows" in result.err
