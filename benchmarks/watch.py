"""watch.py LIMIT COMMAND...: prints the command's seconds and peak megabytes, as JSON."""

import resource
import subprocess
import sys
import threading
import time

if __name__ == "__main__":
    started = time.perf_counter()
    child = subprocess.Popen(sys.argv[2:], stdout=subprocess.DEVNULL)
    timer = threading.Timer(float(sys.argv[1]), child.kill)
    timer.start()
    status, seconds = child.wait(), time.perf_counter() - started
    timer.cancel()
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print([seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)])
    sys.exit(status)
