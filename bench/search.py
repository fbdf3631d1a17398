"""The two strategies, on the same workloads."""

import math
import statistics
import subprocess
from collections.abc import Iterator

from harness import Bench, milliseconds, print_table
from workloads import Workload, reference_set

STRATEGIES = ["deep", "callgraph"]
WITH_BOTTLENECKS = ["many_cheap", "few_dear", "buried", "split", "split_twice", "split_beside_hog"]
WITHOUT_BOTTLENECKS = ["flat", "flat_near_threshold", "flat_short_calls"]
PLANTED_MS = "2000"
# Nearer the threshold than this, either verdict is right, and runs differ.
CLEAR_SHARE = 0.12

Found = dict[str, float]  # when each function was found


def diagnose(bench: Bench, strategy: str, workload: Workload) -> tuple[Found, set[str]]:
    """Also returns the bottlenecks: those that a planted program names, or else the clear findings."""
    command = bench.sonde(f"diagnose --strategy {strategy}", workload.command)
    lines = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
    findings = bench.query("SELECT function, found_at_ns, share FROM findings")
    found = {function: found_ns for function, found_ns, _ in findings}
    if workload.pattern:
        return found, {function for function, _, share in findings if share >= CLEAR_SHARE}
    return found, {line.split()[1].decode() for line in lines if line.startswith(b"bottleneck ")}


def time_to_find(count: int, bottlenecks: set[str], runs: list[Found]) -> float:
    return statistics.median(sorted(run.get(name, math.inf) for name in bottlenecks)[count - 1] for run in runs)


def usually_found(runs: list[Found]) -> set[str]:
    return {name for run in runs for name in run if 2 * sum(name in other for other in runs) > len(runs)}


def compare(bench: Bench, workload: Workload, savings: list[float]) -> list[object]:
    runs: dict[str, list[Found]] = {strategy: [] for strategy in STRATEGIES}
    truths: list[Found] = []
    for _ in range(bench.rounds):
        truth: set[str] = set()
        for strategy in STRATEGIES:
            found, named = diagnose(bench, strategy, workload)
            runs[strategy].append(found)
            truth |= named
        truths.append(dict.fromkeys(truth, 0))
    bottlenecks = usually_found(truths)
    deep, callgraph = (runs[strategy] for strategy in STRATEGIES)
    wrong = "" if workload.pattern else sum(len(run.keys() - bottlenecks) for run in deep + callgraph)
    missed = len((usually_found(callgraph) & bottlenecks) - usually_found(deep))
    if not bottlenecks:
        return [workload.name, 0, "", "", "", "", missed, wrong]
    half = math.ceil(len(bottlenecks) / 2)
    deep_ns, callgraph_ns = (time_to_find(half, bottlenecks, of_strategy) for of_strategy in (deep, callgraph))
    savings.append(1 - deep_ns / callgraph_ns)
    times = map(milliseconds, (time_to_find(1, bottlenecks, deep), deep_ns, callgraph_ns))
    return [workload.name, len(bottlenecks), *times, f"{savings[-1]:.0%}", missed, wrong]


def rows(bench: Bench, savings: list[float]) -> Iterator[list[object]]:
    planted = [
        Workload(f"`{name}`", [bench.program("planted"), name, PLANTED_MS])
        for name in WITH_BOTTLENECKS + WITHOUT_BOTTLENECKS
    ]
    for workload in reference_set(bench.scratch) + planted:
        yield compare(bench, workload, savings)


def run(bench: Bench) -> None:
    savings: list[float] = []
    header = ["Workload", "Bottlenecks", "First, `deep`", "Half, `deep`", "Half, `callgraph`", "Sooner"]
    print_table("The search", [*header, "Missed by `deep`", "False findings"], rows(bench, savings))
    print(f"\nHalf found sooner by: median {statistics.median(savings):.0%}, mean {statistics.mean(savings):.0%}")
