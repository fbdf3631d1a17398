"""How many stacks reach their root."""

from harness import Bench, print_table, run_quietly
from workloads import Workload, reference_set

SAMPLERS = ["perf", "ptrace"]


def whole_stacks(bench: Bench, sampler: str, workload: Workload) -> str:
    whole = samples = 0.0
    for _ in range(bench.rounds):
        run_quietly(bench.sonde(f"record --sampler {sampler}", workload.command))
        samples += bench.value("samples")
        whole += bench.value("samples") * bench.value("stacks_whole")
    return f"{whole / samples:.2%} of {samples:,.0f}"


def run(bench: Bench) -> None:
    print_table(
        "Stacks that reach the root",
        ["Program", *SAMPLERS],
        ([w.name, *(whole_stacks(bench, sampler, w) for sampler in SAMPLERS)] for w in reference_set(bench.scratch)),
    )
