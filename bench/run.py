"""Runs the benchmarks of docs/performance.md, and prints its tables. Leave the machine idle meanwhile."""

import argparse
import tempfile
from pathlib import Path

import attached
import count
import fleet
import flow
import jvm
import probes
import search
import sharing
import slowdown
import soak
import stacks
import startup
import throughput
import watch
from harness import Bench

BENCHMARKS = {
    "probes": probes.run,
    "slowdown": slowdown.run_reference,
    "sudden": slowdown.run_sudden,
    "stacks": stacks.run,
    "startup": startup.run,
    "search": search.run,
    "servers": throughput.run_servers,
    "barriers": throughput.run_barriers,
    "pauses": attached.run_pauses,
    "scale": attached.run_scale,
    "cycles": soak.run_cycles,
    "kills": soak.run_kills,
    "count": count.run_slowdown,
    "count-callgrind": count.run_against_callgrind,
    "count-size": count.run_size,
    "count-threads": count.run_threads,
    "flow": flow.run_slowdown,
    "flow-memcheck": flow.run_against_memcheck,
    "flow-memory": flow.run_memory,
    "flow-stream": flow.run_stream,
    "flow-speedup": flow.run_speedup,
    "jvm": jvm.run_slowdown,
    "jvm-peers": jvm.run_against_peers,
    "jvm-startup": jvm.run_startup,
    "jvm-size": jvm.run_size,
    "sharing": sharing.run,
    "watch": watch.run_comparison,
    "watch-fleet": watch.run_fleet,
    "watch-cost": watch.run_cost,
    "watch-soak": watch.run_soak,
    "fleet-load": fleet.run_load,
}


def cpu_ticks() -> tuple[int, int]:
    """Those that a virtual machine's host has stolen, which spoil a measurement, and all."""
    ticks = [int(field) for field in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[-1], sum(ticks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)} (all)")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder (build)")
    parser.add_argument("--rounds", type=int, default=5, help="how often to run each case (5)")
    parser.add_argument("--size", type=float, default=1, help="scale the inputs, for flow and watch (1)")
    arguments = parser.parse_args()
    for name in set(arguments.names) - BENCHMARKS.keys():
        parser.error(f"no benchmark is called {name}; there are {', '.join(BENCHMARKS)}")
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as scratch:
        bench = Bench(arguments.build.resolve(), Path(scratch), arguments.rounds, arguments.size)
        for name in arguments.names or BENCHMARKS:
            stolen_before, all_before = cpu_ticks()
            BENCHMARKS[name](bench)
            stolen, all_ticks = cpu_ticks()
            print(f"\nThe host took {(stolen - stolen_before) / (all_ticks - all_before):.1%} of the CPUs' time.")


if __name__ == "__main__":
    main()
