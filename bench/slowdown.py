"""The real slowdown at each budget, against what sonde reports."""

import statistics
from collections.abc import Iterator

from harness import Bench, milliseconds, output_of, points_with_error, print_table
from workloads import Workload, reference_set

BUDGETS = ["1%", "5%", "10%"]


def functions_counted(bench: Bench) -> int:
    return len(bench.query("SELECT 1 FROM functions WHERE calls_seen > 0"))


def duel(bench: Bench, options: str, workload: Workload) -> list[str]:
    """Against a native run at the same moment. Sonde shares the program's CPU, so its own time counts in full."""
    measured, reported, counted = [], [], []
    for _ in range(bench.rounds):
        command = [bench.program("duel"), *workload.command, "versus", *bench.sonde(options, workload.command)]
        native_ns = int(output_of(command).split()[0])
        measured.append(bench.value("wall_ns") / native_ns - 1)
        reported.append(bench.value("cost_observed"))
        counted.append(functions_counted(bench))
    return [points_with_error(measured), f"{statistics.mean(reported):.1%}", f"{statistics.median(counted):.0f}"]


def reference_rows(bench: Bench) -> Iterator[list[str]]:
    for workload in reference_set(bench.scratch):
        for budget in BUDGETS:
            diagnose = duel(bench, f"diagnose --budget {budget}", workload)
            probe = duel(bench, f"probe --budget {budget} -f '{workload.pattern}'", workload)
            yield [workload.name, budget, *diagnose, *probe]


def run_reference(bench: Bench) -> None:
    header = ["Program", "Budget", "`diagnose`", "reported", "counted", "`probe`", "reported", "counted"]
    print_table("Slowdown of the reference set", header, reference_rows(bench))


def sudden_row(bench: Bench, options: str, budget: str) -> list[str]:
    """The program also loses time to the machine, so native runs in between give the zero."""
    sudden = [bench.program("sudden")]
    measured, reported, worst_ns, counted = [], [], [], []
    for _ in range(bench.rounds):
        native_share = float(output_of(sudden).split()[0])
        share, lost_ns = map(float, output_of(bench.sonde(f"{options} --budget {budget}", sudden)).split())
        measured.append((1 + share) / (1 + native_share) - 1)
        reported.append(bench.value("cost_observed"))
        worst_ns.append(lost_ns)
        counted.append(functions_counted(bench))
    return [
        f"`{options}`",
        budget,
        points_with_error(measured),
        f"{statistics.mean(reported):.1%}",
        milliseconds(statistics.median(worst_ns)),
        f"{sum(map(bool, counted))} of {len(counted)}",
    ]


def run_sudden(bench: Bench) -> None:
    commands = ["probe -f turns_hot", "probe --time -f turns_hot", "diagnose", "diagnose --sampler ptrace"]
    print_table(
        "Slowdown of a nanosecond function that turns hot",
        ["Command", "Budget", "Measured", "Reported", "Most lost in 100 ms", "Runs with a count"],
        (sudden_row(bench, options, budget) for options in commands for budget in BUDGETS),
    )
