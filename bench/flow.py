"""What `sonde flow` costs with its default settings, and how well it foretells a speed-up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from count import LONGER
from harness import (
    Bench,
    Command,
    Slowdowns,
    median_times_ns,
    megabytes,
    output_of,
    print_slowdowns,
    print_table,
    run_quietly,
)
from memory import peak_bytes
from workloads import INPUTS, reference_set

ADVISED = Path(__file__).parent / "programs" / "advised"
MEMORY_TIMES = 12
MEMORY_EXTRA_BYTES = 300e6
STREAM_MEGABYTES = 4096
STREAM_CAP = "200M"
SLOW_POLL_S = 0.05  # for a run of minutes


def slowdowns(bench: Bench, with_memcheck: bool) -> Iterator[Slowdowns]:
    """Only the native run is repeated: the others are long enough to be steady."""
    for workload in reference_set(bench.scratch, bench.size):
        [native_ns] = median_times_ns(bench, [workload.command])
        ratios = [run_quietly(bench.sonde("flow", workload.command)) / native_ns]
        if with_memcheck:
            ratios.append(run_quietly(["valgrind", "--tool=memcheck", *workload.command]) / native_ns)
        yield Slowdowns(workload.name, native_ns, ratios)


def run_slowdown(bench: Bench) -> None:
    print_slowdowns("Slowdown under `flow`", ["`flow`"], slowdowns(bench, with_memcheck=False), digits=1)


def run_against_memcheck(bench: Bench) -> None:
    columns = ["`flow`", "memcheck"]
    print_slowdowns("Slowdown under `flow` and memcheck", columns, slowdowns(bench, with_memcheck=True), digits=1)


def memory_row(bench: Bench, name: str, command: Command) -> list[str]:
    alone, followed = peak_bytes(command), peak_bytes(bench.sonde("flow", command), SLOW_POLL_S)
    sizes = [alone, followed, MEMORY_TIMES * alone + MEMORY_EXTRA_BYTES]
    return [name, *map(megabytes, sizes), str(bench.ask("SELECT value FROM run WHERE key = 'shadow_drops'"))]


def memory_rows(bench: Bench) -> Iterator[list[str]]:
    for workload in reference_set(bench.scratch, bench.size):
        yield memory_row(bench, workload.name, workload.command)
    lua = ["lua5.4", str(INPUTS / "calls.lua")]
    for rounds in (max(1, round(3 * bench.size)), LONGER * max(1, round(3 * bench.size))):
        yield memory_row(bench, f"lua5.4, {rounds} rounds", [*lua, str(rounds)])


def run_memory(bench: Bench) -> None:
    header = ["Program", "Alone", "With sonde", f"{MEMORY_TIMES}× + {megabytes(MEMORY_EXTRA_BYTES)}", "Drops"]
    print_table("Peak memory under `flow`", header, memory_rows(bench))


def run_stream(bench: Bench) -> None:
    command = [bench.program("stream"), str(STREAM_MEGABYTES)]
    alone, followed = peak_bytes(command), peak_bytes(bench.sonde(f"flow --max-memory {STREAM_CAP}", command))
    verdict = bench.ask("SELECT verdict FROM loops WHERE function = 'stream'")
    skipped = bench.ask("SELECT group_concat(what || ': ' || reason, '; ') FROM skipped")
    row = [megabytes(alone), megabytes(followed - alone), verdict, skipped]
    title = f"A stream over {STREAM_MEGABYTES} MiB, with `--max-memory {STREAM_CAP}`"
    print_table(title, ["Peak memory alone", "Added by sonde", "Its loop", "Skipped"], [row])


@dataclass(frozen=True)
class Advice:
    line: int
    clause: str | None  # tasks have none
    speedup: float

    def is_followed_in(self, source: Path) -> bool:
        lines = source.read_text().splitlines()
        if self.clause is None:
            return "#pragma omp task" in lines
        return "omp parallel" in lines[self.line - 2]

    @property
    def schedule(self) -> str:
        match = re.search(r"schedule\((.*?)\)", self.clause or "")
        return match[1] if match else "static"


def best_advice(bench: Bench, source: Path) -> Advice:
    run_quietly(bench.sonde("flow", [bench.program(source.stem)]))
    [row] = bench.query(
        "SELECT line, clause, speedup_2 FROM loops WHERE rank = 1"
        " UNION ALL SELECT line, NULL, speedup_2 FROM tasks WHERE rank = 1"
    )
    return Advice(*row)


def speedup_row(bench: Bench, source: Path) -> list[str]:
    advice = best_advice(bench, source)
    cells = [f"{source.name}:{advice.line}", f"`{advice.clause}`" if advice.clause else "tasks"]
    if not advice.is_followed_in(source):
        return [*cells, f"{advice.speedup:.2f}×", "the program's directives are elsewhere", ""]
    serial = [bench.program(source.stem)]
    parallel = ["env", "OMP_NUM_THREADS=2", f"OMP_SCHEDULE={advice.schedule}", bench.program(f"{source.stem}_openmp")]
    if output_of(serial) != output_of(parallel):
        raise RuntimeError(f"{source.name} prints something else in parallel")
    serial_ns, parallel_ns = median_times_ns(bench, [serial, parallel])
    measured = serial_ns / parallel_ns
    return [*cells, f"{advice.speedup:.2f}×", f"{measured:.2f}×", f"{advice.speedup / measured - 1:+.0%}"]


def run_speedup(bench: Bench) -> None:
    header = ["First advice", "Clause", "Estimated", "Measured with OpenMP", "Error"]
    print_table("Speed-up on 2 cores", header, (speedup_row(bench, source) for source in sorted(ADVISED.iterdir())))
