"""The peak memory of a command and all its descendants together."""

import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness import Command

POLL_S = 0.002


def read_bytes_fields(path: Path, *names: str) -> int:
    """The sum of some fields, in a file that gives them in kB."""
    sizes = dict(re.findall(r"^(\w+):\s+(\d+) kB", path.read_text(), re.MULTILINE))
    return 1024 * sum(int(sizes.get(name, 0)) for name in names)


def shared_bytes() -> int:
    return read_bytes_fields(Path("/proc/meminfo"), "Shmem")


def other_bytes(pid: int) -> Iterator[int]:
    """All but shared memory, for a process and then its descendants. Those that use a page each get a part of it."""
    with suppress(FileNotFoundError, ProcessLookupError):
        yield read_bytes_fields(Path(f"/proc/{pid}/smaps_rollup"), "Pss_Anon", "Pss_File")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from other_bytes(int(child))


def peak_bytes(command: Command, poll_s: float = POLL_S) -> int:
    """Shared memory is the growth of the machine's total, so a page counts once whether two processes map it or none.

    Watching slows the command, so don't time the same run.
    """
    shared_before, peak = shared_bytes(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, sum(other_bytes(process.pid)) + shared_bytes() - shared_before)
            time.sleep(poll_s)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak
