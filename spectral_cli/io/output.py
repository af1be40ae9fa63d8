"""Output that is either whole or absent: an old file is replaced only by a finished new one."""

import contextlib
import io
import os
import re
import signal
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import IO

from spectral_cli.errors import InputError, UsageError

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_MOST_LINKS = 40  # as the kernel follows
_guards: list[Callable[[], None]] = []


def is_stdout(path: str | None) -> bool:
    return path is None or path == "-" or _descriptor(path) == 1


def _descriptor(path: str) -> int | None:
    """The open file that a name such as /dev/stderr or /dev/fd/3 stands for.

    It is written to as it is: opening or replacing it by name would lose what `>>` keeps.
    """
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        folder = os.path.realpath(folder)
        if name.isdecimal() and re.fullmatch(
            rf"/dev/fd|/proc/{os.getpid()}(/task/\d+)?/fd", folder
        ):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


@contextlib.contextmanager
def guarded_by(check: Callable[[], None]) -> Iterator[None]:
    """Meanwhile `check` may raise to stop any output, up to the moment that it takes its name."""
    _guards.append(check)
    try:
        yield
    finally:
        _guards.remove(check)


def _consult_guards() -> None:
    for check in _guards:
        check()


def same_file(first: str, second: str) -> bool:
    try:
        one, other = (os.fstat(0) if path == "-" else os.stat(path) for path in (first, second))
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)
    return stat.S_ISREG(one.st_mode) and os.path.samestat(one, other)


def replaces(path: str | None, inputs: Sequence[str]) -> bool:
    return path is not None and not is_stdout(path) and any(same_file(n, path) for n in inputs)


def check_outputs(outputs: dict[str, str | None], inputs: Sequence[str]) -> None:
    """Find, before any work, an output that cannot be written or would destroy something."""
    named = {flag: path for flag, path in outputs.items() if path and not is_stdout(path)}
    if sum(is_stdout(path) and (flag == "-o" or bool(path)) for flag, path in outputs.items()) > 1:
        raise UsageError("only one output can go to stdout. Name a file for the others.")
    for number, (flag, path) in enumerate(named.items()):
        if replaces(path, inputs):
            raise InputError(f"{flag} {path} would replace the input. Choose another name.")
        if any(same_file(other, path) for other in list(named.values())[:number]):
            raise UsageError(f"{path} is named for two outputs. Give each a file of its own.")
        with _explained(path):
            if os.path.isdir(path) or path.endswith(os.sep):
                raise InputError(f"{flag} {path} is a folder. Name a file.")
            if os.path.exists(path) and not os.access(path, os.W_OK):
                raise InputError(f"cannot write {path}: Permission denied.")
            if (descriptor := _descriptor(path)) is not None:
                os.fstat(descriptor)
            elif not _is_special(path):
                with _draft(os.path.realpath(path)):
                    pass


@contextlib.contextmanager
def writing(path: str | None) -> Iterator[IO[bytes]]:
    _consult_guards()
    if path is None or is_stdout(path):
        with _explained("stdout"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
    elif (descriptor := _descriptor(path)) is not None:
        with _explained(path), open(descriptor, "wb", closefd=False) as file:
            yield file
    elif _is_special(path):
        with _explained(path), open(path, "wb") as file:
            yield file
    else:
        target = os.path.realpath(path)
        with _explained(path), _draft(target) as (file, name):
            yield file
            file.flush()
            if os.path.exists(target):
                _inherit_rights(file.fileno(), os.stat(target))
            if not os.path.exists(name):
                # Naming a folder descriptor makes Python call linkat, which follows /proc's link.
                os.link(f"/proc/self/fd/{file.fileno()}", name, src_dir_fd=file.fileno())
            file.close()  # network file systems report a full disk here
            _consult_guards()
            os.replace(name, target)


def _inherit_rights(descriptor: int, old: os.stat_result) -> None:
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with contextlib.suppress(OSError):  # only root may give a file away
            os.fchown(descriptor, owner, group)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def _is_special(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


@contextlib.contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}.") from error


@contextlib.contextmanager
def _draft(target: str) -> Iterator[tuple[IO[bytes], str]]:
    """A file beside the target, and the hidden name that it has or may take.

    Where the file system allows, the file has no name yet, so even SIGKILL leaves nothing behind.
    """
    folder = os.path.dirname(target)
    name = os.path.join(folder, f".spectral-{os.urandom(6).hex()}.part")
    with _removed_at_exit(name):
        try:
            os.stat("/proc/self/fd")
            descriptor = os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
        except (AttributeError, OSError):
            descriptor = os.open(name, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666)
        with io.BufferedWriter(io.FileIO(descriptor, "w")) as file:
            yield file, name


@contextlib.contextmanager
def _removed_at_exit(name: str) -> Iterator[None]:
    def remove() -> None:
        with contextlib.suppress(OSError):
            os.unlink(name)

    def remove_and_resignal(number: int, _frame: object) -> None:
        remove()
        signal.signal(number, before[number])
        signal.raise_signal(number)

    before = {int(number): signal.getsignal(number) for number in _SIGNALS}
    for number, handler in before.items():
        if handler is not signal.SIG_IGN:  # nohup
            signal.signal(number, remove_and_resignal)
    try:
        yield
    finally:
        remove()
        for number, handler in before.items():
            signal.signal(number, handler)
