"""What `sonde count` costs with its default settings, from launch until the profile is written."""

from collections.abc import Iterator

from harness import (
    Bench,
    Command,
    Slowdowns,
    median_times_ns,
    megabytes,
    milliseconds,
    print_slowdowns,
    print_table,
    run_quietly,
)
from memory import peak_bytes
from workloads import INPUTS, reference_set

LONGER = 10


def slowdowns(bench: Bench, with_callgrind: bool) -> Iterator[Slowdowns]:
    callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={bench.scratch / 'callgrind.out'}"]
    for workload in reference_set(bench.scratch):
        native_ns, counted_ns = median_times_ns(bench, [workload.command, bench.sonde("count", workload.command)])
        ratios = [counted_ns / native_ns]
        if with_callgrind:
            callgrind_ns = run_quietly([*callgrind, *workload.command])
            ratios += [callgrind_ns / native_ns, callgrind_ns / counted_ns]
        yield Slowdowns(workload.name, native_ns, ratios)


def run_slowdown(bench: Bench) -> None:
    print_slowdowns("Slowdown under `count`", ["`count`"], slowdowns(bench, with_callgrind=False))


def run_against_callgrind(bench: Bench) -> None:
    columns = ["`count`", "callgrind, one run", "Faster than callgrind"]
    print_slowdowns("Slowdown under `count` and callgrind", columns, slowdowns(bench, with_callgrind=True))


def size_row(bench: Bench, name: str, command: Command) -> list[str]:
    alone, counted = peak_bytes(command), peak_bytes(bench.sonde("count", command))
    [report_ns] = median_times_ns(bench, [bench.read("report")])
    contexts = bench.ask("SELECT count(*) FROM contexts")
    profile = f"{bench.profile.stat().st_size / 1e6:.1f} MB"
    return [name, megabytes(alone), megabytes(counted), f"{contexts:,}", profile, milliseconds(report_ns)]


def size_rows(bench: Bench) -> Iterator[list[str]]:
    [cc1] = [workload for workload in reference_set(bench.scratch) if workload.name.startswith("cc1")]
    yield size_row(bench, cc1.name, cc1.command)
    for name, times in (("lua5.4", 1), (f"lua5.4, {LONGER} times as long", LONGER)):
        yield size_row(bench, name, ["lua5.4", "-e", f"for _ = 1, {times} do dofile([[{INPUTS / 'calls.lua'}]]) end"])


def run_size(bench: Bench) -> None:
    header = ["Program", "Peak memory alone", "With sonde", "Contexts", "Profile", "`sonde report`"]
    print_table("Memory and size of counts", header, size_rows(bench))


def run_threads(bench: Bench) -> None:
    one, two = ([bench.program("busy_threads"), count] for count in ("1", "2"))
    times_ns = median_times_ns(bench, [one, two, bench.sonde("count", one), bench.sonde("count", two)])
    rows = [
        [name, milliseconds(one_ns), milliseconds(two_ns), f"{two_ns / one_ns:.2f}×"]
        for name, (one_ns, two_ns) in (("Alone", times_ns[:2]), ("`count`", times_ns[2:]))
    ]
    print_table("Busy threads, with the same work each", ["Run", "One thread", "Two", "Two against one"], rows)
