"""watch.py COMMAND...: prints the command's seconds and peak megabytes, as JSON."""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    started = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
    seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    print([seconds, peak.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)])
    sys.exit(status)
