"""Runs commands alone and under sonde, and prints tables."""

import json
import math
import shlex
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = list[str]


@dataclass(frozen=True)
class Bench:
    build: Path
    scratch: Path
    rounds: int
    size: float

    @property
    def profile(self) -> Path:
        return self.scratch / "bench.sonde"

    def program(self, name: str) -> str:
        return str(self.build / "bench" / name)

    def sonde(self, options: str, command: Command) -> Command:
        """`options` starts with sonde's own command."""
        return [str(self.build / "sonde"), *shlex.split(options), "-o", str(self.profile), "--", *command]

    def attach(self, options: str, pid: int) -> Command:
        return [str(self.build / "sonde"), *shlex.split(options), "-o", str(self.profile), "-p", str(pid)]

    def read(self, command: str, *arguments: str) -> Command:
        """One of sonde's commands that read a profile, on the latest."""
        return [str(self.build / "sonde"), command, str(self.profile), *arguments]

    def ask(self, sql: str) -> Any:
        """One value, through sonde, since other clients can't read the packed tables of counts."""
        [row] = json.loads(output_of(self.read("sql", sql, "--json")))
        [value] = row.values()
        return value

    def query(self, sql: str) -> list[Any]:
        """Asks the latest profile."""
        with closing(sqlite3.connect(self.profile)) as profile:
            return profile.execute(sql).fetchall()

    def value(self, key: str) -> float:
        return float(dict(self.query("SELECT key, value FROM run"))[key])


def output_of(command: Command) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def run_quietly(command: Command) -> float:
    """Returns the nanoseconds that it took."""
    start_ns = time.monotonic_ns()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.monotonic_ns() - start_ns


@contextmanager
def running(command: Command, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    """In the background, until the block ends. Its input and output are pipes, unless `options` say otherwise."""
    streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **(streams | options)) as process:
        try:
            yield process
        finally:
            process.terminate()


def points_with_error(shares: Sequence[float]) -> str:
    """The mean as a percentage, and twice its standard error."""
    error = 2 * statistics.stdev(shares) / math.sqrt(len(shares)) if len(shares) > 1 else math.nan
    return f"{100 * statistics.mean(shares):.1f}% ±{100 * error:.1f}"


def milliseconds(ns: float) -> str:
    return "never" if math.isinf(ns) else f"{ns / 1e6:.0f} ms"


def megabytes(size: float) -> str:
    return f"{size / 1e6:.0f} MB"


def median_times_ns(bench: Bench, commands: Sequence[Command]) -> list[float]:
    """The commands take turns, and the order flips each round so that a drift cancels out."""
    times_ns: list[list[float]] = [[] for _ in commands]
    turns = list(zip(commands, times_ns))
    for _ in range(bench.rounds):
        for command, own_ns in turns:
            own_ns.append(run_quietly(command))
        turns.reverse()
    return [statistics.median(own_ns) for own_ns in times_ns]


@dataclass(frozen=True)
class Slowdowns:
    name: str
    alone_ns: float
    ratios: list[float]


def slowdown_rows(programs: Iterable[Slowdowns], digits: int) -> Iterator[list[str]]:
    """And a last one of geometric means."""
    all_ratios = []
    for program in programs:
        all_ratios.append(program.ratios)
        yield [program.name, milliseconds(program.alone_ns), *(f"{ratio:.{digits}f}×" for ratio in program.ratios)]
    yield ["Geometric mean", "", *(f"{statistics.geometric_mean(column):.{digits}f}×" for column in zip(*all_ratios))]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, a row as soon as it is known."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def print_slowdowns(title: str, columns: Sequence[str], programs: Iterable[Slowdowns], digits: int = 2) -> None:
    print_table(title, ["Program", "Alone", *columns], slowdown_rows(programs, digits))
