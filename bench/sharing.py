"""What it takes to make a page, the metrics, a diff and each export of a large profile, and to use the page."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, median_times_ns, megabytes, milliseconds, output_of, print_table, run_quietly
from memory import peak_bytes
from workloads import compilation

OPTIONS = ("-O3", "-g")  # for over a million contexts
FORMATS = ("pprof", "folded", "callgrind", "dot")


def command_rows(bench: Bench) -> Iterator[list[str]]:
    output = str(bench.scratch / "output")
    commands = {
        "`html`": bench.read("html", "-o", output, "--json"),
        "`metrics`": bench.read("metrics", "--json"),
        "`diff`, against half the input": bench.read("diff", str(bench.scratch / "other.sonde"), "--json"),
        **{f"`export`, {name}": bench.read("export", "--format", name, "-o", output, "--json") for name in FORMATS},
    }
    for name, command in commands.items():
        [time_ns] = median_times_ns(bench, [command])
        saved = json.loads(output_of(command))
        file = [f"{saved['bytes'] / 1e6:.1f} MB", f"{saved['folded_share']:.2%}"] if "bytes" in saved else ["", ""]
        yield [name, milliseconds(time_ns), megabytes(peak_bytes(command)), *file]


def page_rows(bench: Bench) -> Iterator[list[str]]:
    page = bench.scratch / "page.html"
    run_quietly(bench.read("html", "-o", str(page)))
    driver = ["node", str(Path(__file__).parent / "page.mjs"), str(page)]
    for name, route in (("Top down", "view=flame"), ("Bottom up", "view=flame&invert=1")):
        runs = [json.loads(output_of([*driver, route])) for _ in range(bench.rounds)]
        yield [name, *(milliseconds(1e6 * statistics.median(run[key] for run in runs)) for key in runs[0])]


def run(bench: Bench) -> None:
    run_quietly(bench.sonde("count", compilation(bench.scratch, 125, *OPTIONS)))
    bench.profile.rename(bench.scratch / "other.sonde")
    run_quietly(bench.sonde("count", compilation(bench.scratch, 250, *OPTIONS)))
    title = f"A profile of cc1, with {bench.ask('SELECT count(*) FROM contexts'):,} contexts"
    print_table(title, ["Command", "Time", "Peak memory", "File", "Instructions folded"], command_rows(bench))
    print_table("Its flame graph, in headless Chromium", ["View", "Drawn", "Slowest zoom"], page_rows(bench))
