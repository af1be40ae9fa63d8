"""Running the tool, in this process or as the real program, and making inputs for it."""

import contextlib
import io
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from spectral_cli.cli import app

ROOT = Path(__file__).parent.parent
SAMPLES, DATA = ROOT / "sample_data", ROOT / "tests/data"
IRIS, PENGUINS, RINGS = (SAMPLES / f"{name}.csv" for name in ("iris", "penguins", "rings"))
PROGRAM = [sys.executable, "-m", "spectral_cli"]


@dataclass
class Result:
    status: int
    out: bytes
    err: str

    @property
    def text(self):
        return self.out.decode()

    @property
    def table(self):
        return pd.read_csv(io.BytesIO(self.out))

    @property
    def labels(self):
        return self.table["cluster"].to_numpy()

    @property
    def json(self):
        return json.loads(self.out)


def attempt(*arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = app.run([str(word) for word in arguments])
    return Result(status, out.buffer.getvalue(), err.buffer.getvalue().decode())


def spectral(*arguments):
    result = attempt(*arguments)
    assert result.status == 0, result.err
    return result


def refusal(*arguments, status=1):
    """The message of a run that must fail, with nothing on stdout."""
    result = attempt(*arguments)
    assert (result.status, result.out) == (status, b""), result.err
    return result.err[result.err.index("Error: ") :]


def report(*arguments):
    spectral(*arguments, "--report", "report.json")
    return json.loads(Path("report.json").read_text())


def environment(**changes):
    folder = Path("bin").absolute()
    if not folder.exists():
        folder.mkdir()
        (folder / "spectral").write_text(
            f'#!/bin/sh\nexec "{sys.executable}" -m spectral_cli "$@"\n'
        )
        (folder / "spectral").chmod(0o755)
    ours = {"PATH": f"{folder}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT), "SPECTRAL_DEBUG": ""}
    return os.environ | ours | changes


def shell(script, **changes):
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        env=environment(**changes),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
    )
    return Result(done.returncode, done.stdout, done.stderr.decode())


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def save(points, name="points.npy"):
    if name.endswith(".npy"):
        np.save(name, points)
        return name
    frame = pd.DataFrame(points).add_prefix("x")
    (frame.to_parquet if name.endswith(".parquet") else frame.to_csv)(name, index=False)
    return name


def cluster(points, *arguments):
    return spectral("cluster", save(points), "-q", *arguments).labels


def ari(truth, labels):
    """Rows whose truth is -1 do not count."""
    return adjusted_rand_score(truth[truth >= 0], labels[truth >= 0])


def blobs(rows=300, width=2, k=3, apart=10.0, seed=0):
    """Unit Gaussians on a grid, or on random axes where there are many columns."""
    rng = np.random.default_rng(seed)
    side = int(np.ceil(k ** (1 / width) - 1e-9))
    if width <= 3:
        centres = np.indices((side,) * width).reshape(width, -1).T[:k] * apart
    else:
        centres = np.random.default_rng(1).normal(size=(k, width)) * apart * 1.5 / width**0.5
    truth = rng.permutation(rows) % k
    return centres[truth] + rng.normal(size=(rows, width)), truth


def features_of(path, *arguments):
    """The numbers that the tool reads from a file, in their own units."""
    spectral(
        "affinity", path, "--scale", "none", "--metric", "cosine", "-o", "read.npz", *arguments
    )
    return np.load("read.npz")["features"]
