"""Attaches to a loaded service that checks itself, thousands of times. Any fault that it finds is a failure."""

import random
import re
import subprocess
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Bench, print_table, run_quietly, running

CYCLES_IN_ROUND = 2000
KILLS_IN_ROUND = 200
PROBE = "probe --time -f serve -f wait_once -f malloc -f free"


def own_code(pid: int) -> dict[str, int]:
    """A checksum of each executable mapping, but for the library that the service keeps reloading."""
    sums = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            addrs, access = line.split()[:2]
            if "sonde" in line.split("/")[-1] or ("x" in access and not re.search("plugin|vsyscall", line)):
                start, end = (int(addr, 16) for addr in addrs.split("-"))
                memory.seek(start)
                sums[line] = zlib.crc32(memory.read(end - start))
    return sums


def footprint(pid: int) -> str:
    status = Path(f"/proc/{pid}/status").read_text()
    sizes = dict(re.findall(r"(Vm\w+):\s+(\d+) kB", status))
    mappings = len(Path(f"/proc/{pid}/maps").read_text().splitlines())
    descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return f"{sizes['VmRSS']} kB resident, {mappings} mappings, {descriptors} descriptors"


@contextmanager
def service(bench: Bench, scenario: str, faults: dict[str, int]) -> Iterator[int]:
    """Gives its process id, and afterwards fills in what it counted."""
    with running([bench.program("service"), scenario]) as process:
        assert process.stdout and process.stdout.readline() == "ready\n"
        time.sleep(0.5)
        yield process.pid
        process.terminate()
        faults.update((kind, int(count)) for kind, count in re.findall(r"faults (\w+) (\S+)", process.stdout.read()))
        faults["exit_status"] = process.wait()


def run_cycles(bench: Bench) -> None:
    cycles = bench.rounds * CYCLES_IN_ROUND
    faults: dict[str, int] = {}
    rows: list[tuple[str, object]] = []
    counted = 0
    with service(bench, "loaded", faults) as pid:
        for cycle in range(1, cycles + 1):
            run_quietly(bench.attach(f"{PROBE} --budget none --duration 5ms", pid))
            counted += bool(bench.query("SELECT 1 FROM functions WHERE calls_seen > 0"))
            if cycle in (1, cycles // 10, cycles):
                rows.append((f"after cycle {cycle}", footprint(pid)))
    rows += [("cycles that counted calls", counted), *faults.items()]
    print_table(f"{cycles:,} cycles of attach, probe and detach", ["What", "Result"], rows)
    if any(faults.values()):
        raise SystemExit("the service found faults")


def kill_at_random(bench: Bench, pid: int) -> None:
    """The instants cover the start, the run and the detach."""
    options = random.choice([f"{PROBE} --budget none", PROBE, "diagnose --sampler ptrace --budget none", "diagnose"])
    with running(bench.attach(f"{options} --duration 40ms", pid), stdout=subprocess.DEVNULL) as sonde:
        time.sleep(random.uniform(0, 0.1))
        sonde.kill()


def run_kills(bench: Bench) -> None:
    kills = bench.rounds * KILLS_IN_ROUND
    rows = []
    for scenario in ("steady", "loaded"):
        faults: dict[str, int] = {}
        with service(bench, scenario, faults) as pid:
            code = own_code(pid)
            for _ in range(kills):
                kill_at_random(bench, pid)
            run_quietly(bench.attach(f"{PROBE} --duration 5ms", pid))
            after = own_code(pid)
            changed = sum(code.get(mapping) != checksum for mapping, checksum in after.items())
        rows.append([scenario, *faults.values(), changed])
    header = ["Service", *faults, "mappings changed after the next attach"]
    print_table(f"{kills:,} kills of sonde at random instants", header, rows)
