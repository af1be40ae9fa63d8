"""Loading the numerical libraries without the parts that this program never uses.

On a small table imports are most of the run, so this is worth a third of its time.
"""

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec

# scipy imports these as it loads, some only by touching every public name of numpy.
_DEFERRED = ("numpy.f2py", "numpy.polynomial", "numpy.testing", "pydoc", "scipy.spatial.transform")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


class _Finder:
    """Defers some modules to first use."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if name == "numpy":
            _tune_allocator()
        if name not in _DEFERRED:
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
        return spec


def _tune_allocator() -> None:
    """Have glibc reuse freed blocks, and not reserve 64 MB of address space for each thread."""
    import ctypes

    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt:
        mallopt(_M_ARENA_MAX, 2)
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def enable() -> None:
    sys.meta_path.insert(0, _Finder())
