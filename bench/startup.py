"""The time that sonde adds before a program starts, and after it ends."""

import statistics
import time

from harness import Bench, milliseconds, output_of, print_table, run_quietly
from workloads import reference_set

CLOCK_ROUNDS_FACTOR = 4


def launch_and_finish_ns(command: list[str]) -> tuple[float, float]:
    before_ns = time.monotonic_ns()
    started_ns, ended_ns = map(int, output_of(command).split())
    return started_ns - before_ns, time.monotonic_ns() - ended_ns


def small_row(bench: Bench, options: str) -> list[str]:
    brief = [bench.program("brief")]
    added = []
    for _ in range(bench.rounds * CLOCK_ROUNDS_FACTOR):
        native = launch_and_finish_ns(brief)
        profiled = launch_and_finish_ns(bench.sonde(options, brief))
        added.append((profiled[0] - native[0], profiled[1] - native[1]))
    return [f"`{options}`", "a small program", *(milliseconds(statistics.median(part)) for part in zip(*added))]


def cc1_row(bench: Bench) -> list[str]:
    """All the time that is not the program's, so the launch is in it too."""
    [cc1] = [workload for workload in reference_set(bench.scratch) if workload.name.startswith("cc1")]
    command = bench.sonde("diagnose", cc1.command)
    added_ns = [run_quietly(command) - bench.value("wall_ns") for _ in range(bench.rounds)]
    return ["`diagnose`", cc1.name, "", f"{milliseconds(statistics.median(added_ns))}, with the launch"]


def run(bench: Bench) -> None:
    commands = ["diagnose", "diagnose --sampler ptrace", "record", "probe -f works"]
    rows = [*(small_row(bench, options) for options in commands), cc1_row(bench)]
    print_table("Time added", ["Command", "On", "To launch", "To finish"], rows)
