"""What a probe adds to a call, beside uftrace."""

import statistics

from harness import Bench, output_of, print_table


def run(bench: Bench) -> None:
    calls = [bench.program("calls")]
    trace = str(bench.scratch / "uftrace.data")
    commands = {
        "nothing (the method's own error)": calls,
        "`sonde probe`": bench.sonde("probe --budget none -f probed", calls),
        "`sonde probe --time`, every call timed": bench.sonde("probe --budget none --time -f probed", calls),
        "`uftrace record -P probed`": ["uftrace", "record", "--no-libcall", "-d", trace, "-P", "probed", *calls],
    }
    added_ns: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(bench.rounds):
        for name, command in commands.items():
            added_ns[name].append(float(output_of(command)))
        # The last profile is that of --time, which is cheaper for a call that it skips.
        [(timed_share,)] = bench.query("SELECT 1.0 * calls_timed / calls FROM functions WHERE function = 'probed'")
        assert timed_share > 0.95, f"only {timed_share:.0%} of the calls were timed"
    print_table(
        "Added to a call",
        ["Under", "Median", "Least", "Most"],
        ([name, *(f"{x:.1f} ns" for x in (statistics.median(ns), min(ns), max(ns)))] for name, ns in added_ns.items()),
    )
