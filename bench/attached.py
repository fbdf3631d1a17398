"""What an attached program notices, by its own clock: the pauses to patch it, and the time lost at great sizes."""

import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass

from harness import Bench, points_with_error, print_table, run_quietly, running

CYCLES_IN_ROUND = 60
SCALE_SECONDS = 5


@dataclass(frozen=True)
class Reading:
    lost_share: float
    stops_ns: list[int]


def read(watchful: "subprocess.Popen[str]") -> Reading:
    """Since the reading before."""
    assert watchful.stdin and watchful.stdout
    print(file=watchful.stdin, flush=True)
    passed_ns, lost_ns, *stops_ns = map(int, watchful.stdout.readline().split())
    return Reading(lost_ns / (passed_ns - lost_ns), stops_ns)


def pause_row(bench: Bench, busy: int, idle: int) -> list[object]:
    stops_ns: list[int] = []
    with running([bench.program("watchful"), str(busy), str(idle)]) as watchful:
        read(watchful)
        for _ in range(bench.rounds * CYCLES_IN_ROUND):
            run_quietly(bench.attach("probe --time -f serve --duration 30ms", watchful.pid))
            stops_ns += read(watchful).stops_ns
    percentiles = statistics.quantiles(stops_ns, n=100)
    figures_ns = [percentiles[49], percentiles[98], max(stops_ns)]
    return [busy, idle, len(stops_ns), *(f"{ns / 1e6:.2f} ms" for ns in figures_ns)]


def run_pauses(bench: Bench) -> None:
    cpus = len(os.sched_getaffinity(0))
    print_table(
        "Pauses to put probes in and take them out",
        ["Busy threads", "Idle threads", "Pauses", "Median", "99th percentile", "Longest"],
        (pause_row(bench, busy, idle) for busy in sorted({1, cpus}) for idle in (0, 16)),
    )


def scale_row(bench: Bench, watchful: "subprocess.Popen[str]", pinning: list[str], options: str) -> list[str]:
    """The program also loses time to the machine, so a second alone before each run gives the zero."""
    measured, reported, peaks = [], [], []
    for _ in range(bench.rounds):
        read(watchful)
        time.sleep(1)
        native_share = read(watchful).lost_share
        run_quietly([*pinning, *bench.attach(f"{options} --duration {SCALE_SECONDS}s", watchful.pid)])
        measured.append((1 + read(watchful).lost_share) / (1 + native_share) - 1)
        reported.append(bench.value("cost_observed"))
        peaks.append(bench.value("sonde_peak_bytes"))
    return [points_with_error(measured), f"{statistics.mean(reported):.1%}", f"{max(peaks) / 1e6:.0f} MB"]


def scale_rows(bench: Bench) -> Iterator[list[str]]:
    targets = {"2,000 threads": ("watchful", "1998"), "200 MB of code": ("watchful_vast", "0")}
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    pinnings: dict[str, list[str]] = {"its own": [], "the program's": one_cpu}
    for target, (program, idle) in targets.items():
        for cpu, pinning in pinnings.items():
            with running([*pinning, bench.program(program), "1", idle]) as watchful:
                for options in ["diagnose", "diagnose --sampler ptrace", "probe -f serve"]:
                    yield [target, cpu, f"`{options}`", *scale_row(bench, watchful, pinning, options)]


def run_scale(bench: Bench) -> None:
    header = ["Target", "Sonde's CPU", "Command", "Measured", "Reported", "Sonde's memory"]
    print_table("Slowdown of great targets, at the default budget", header, scale_rows(bench))
