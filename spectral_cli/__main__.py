"""Process set-up that has to precede numpy and pyarrow, then the command line."""

import atexit
import contextlib
import gc
import os
import signal
import sys


def _limit_native_threads() -> None:
    # All parallel work goes through our own pool, over fixed blocks. With BLAS at one thread, sums
    # have one order whatever --threads says, and BLAS reserves no memory for idle cores.
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[name] = "1"
    # Arrow's own allocator reserves gigabytes of address space, which `ulimit -v` counts.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def main() -> None:
    _limit_native_threads()
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(200_000)  # imports make many objects and no garbage

    from spectral_cli import startup
    from spectral_cli.cli import app

    startup.enable()
    try:
        status = app.run(sys.argv[1:])
    except BrokenPipeError:
        # Only now: the default action would also kill a Dask client on a broken socket.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.raise_signal(signal.SIGPIPE)
        status = 1
    atexit._run_exitfuncs()  # without a home, matplotlib has a temporary folder to remove
    with contextlib.suppress(OSError, AttributeError):
        sys.stderr.flush()
    os._exit(status)  # every output is closed; tearing down the libraries would only cost time


if __name__ == "__main__":
    main()
