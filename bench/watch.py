"""What `watch` gets right and what it costs, beside its baselines. Sweeps replay a full recording; the rest is live."""

import os
import re
import shlex
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from attached import read
from harness import Bench, Command, output_of, points_with_error, print_table, run_quietly, running
from long_workloads import long_set
from memory import read_bytes_fields
from workloads import Workload, compilation

DENSE_RATE_HZ = 1999
SEARCH_STEPS = 7
LONG_REPLAY_S = 1200
FLEET_DEVICES = 100
SOAK_MINUTES_IN_ROUND = 3


@dataclass(frozen=True)
class Replayed:
    share: float
    error: float
    profiled: float
    samples: float
    body_bytes: float


class Replay:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process

    def play(self, policy: str, share: float) -> Replayed:
        assert self.process.stdin and self.process.stdout
        print(policy, share, file=self.process.stdin, flush=True)
        return Replayed(share, *map(float, self.process.stdout.readline().split()[:4]))

    def match(self, policy: str, error: float) -> Replayed:
        """The cheapest setting that has no greater error."""
        low, high = 0.002, 1.0
        for _ in range(SEARCH_STEPS):
            middle = (low * high) ** 0.5
            low, high = (low, middle) if self.play(policy, middle).error <= error else (middle, high)
        return self.play(policy, high)


@contextmanager
def replaying(bench: Bench, recording: Path, seconds: int = 0) -> Iterator[Replay]:
    with running([bench.program("replay"), "policy", str(recording), str(seconds)]) as process:
        yield Replay(process)


def record_fully(bench: Bench, workload: Workload, copy: int = 0) -> Path:
    """Only once for all the benchmarks of a run."""
    path = bench.scratch / f"{workload.name}-{copy}.sonde"
    if not path.exists():
        run_quietly(bench.sonde(f"record --sampler perf --budget none --rate {DENSE_RATE_HZ}", workload.command))
        bench.profile.rename(path)
    return path


@contextmanager
def collector(bench: Bench, name: str) -> Iterator[str]:
    data = bench.scratch / f"store-{name}-{time.monotonic_ns()}"
    with running([str(bench.build / "sonde"), "collect", "--listen", "127.0.0.1:0", "--data", str(data)]) as process:
        assert process.stdout
        yield re.findall(r"http://\S+", process.stdout.readline())[0]


def sending(bench: Bench, url: str) -> str:
    return f"--send {url} --spool {bench.scratch}/spool"


def profiling_cpu_ns(bench: Bench, options: str, workload: Workload) -> float:
    """Sonde's own CPU time while the program ran, and what its samples cost that."""
    run_quietly(bench.sonde(f"watch --no-probes {options}", workload.command))
    return bench.value("sonde_running_cpu_ns") + bench.value("sampling_cost_ns")


def saving(own: float, other: float) -> str:
    return f"{1 - own / other:.0%}"


def compare(bench: Bench, workload: Workload) -> list[list[str]]:
    """A row for each of the three tables."""
    full, other_full = record_fully(bench, workload), record_fully(bench, workload, 1)
    with replaying(bench, full) as replay:
        phase, frugal, tenth = replay.play("phase", 0.1), replay.play("phase", 0.02), replay.play("periodic", 0.1)
        periodic, random, sparse = (replay.match(name, phase.error) for name in ("periodic", "random", "sparse"))
    with replaying(bench, full, LONG_REPLAY_S) as replay:
        long_phase, long_periodic = replay.play("phase", 0.1), replay.play("periodic", periodic.share)

    phase_ns = profiling_cpu_ns(bench, "", workload)
    errors = output_of([bench.program("replay"), "error", str(full), str(other_full), str(bench.profile)])
    floor, live = map(float, errors.split())
    accuracy = [
        f"{bench.value('wall_ns') / 1e9:.0f} s",
        str(len(bench.query("SELECT 1 FROM phases"))),
        f"{bench.value('intervals_profiled') / bench.value('intervals'):.1%}",
        *(f"{error:.1%}" for error in (live, floor, max(live - floor, 0), phase.error, frugal.error, tenth.error)),
        f"{bench.value('cost_observed'):.2%}",
    ]
    periodic_ns = profiling_cpu_ns(bench, f"--policy periodic --detail {100 * periodic.share:.2f}", workload)
    random_ns = periodic_ns * random.samples / periodic.samples
    low_rate = f"--policy periodic --detail 100 --rate {DENSE_RATE_HZ * sparse.share:.0f}"
    sparse_ns = profiling_cpu_ns(bench, low_rate, workload)
    sent = [
        f"{phase.body_bytes:,.0f}",
        *(f"{saving(phase.body_bytes, other.body_bytes)} ({other.share:.1%})" for other in (periodic, random)),
        saving(long_phase.body_bytes, long_periodic.body_bytes),
    ]
    cpu = [f"{phase_ns / 1e6:.0f} ms", *(saving(phase_ns, ns) for ns in (periodic_ns, random_ns, sparse_ns))]
    return [[workload.name, *row] for row in (accuracy, sent, cpu)]


def run_comparison(bench: Bench) -> None:
    rows = [compare(bench, workload) for workload in long_set(bench.scratch, bench.size)]
    errors = ["Live", "Noise floor", "Error", "Replayed", "At `--detail 2%`", "`periodic` at 10%"]
    tables = {
        "Error of the rebuilt profile": ["Length", "Phases", "Profiled", *errors, "Reported cost"],
        "Bytes saved at the same error": ["Bytes", "`periodic`", "`random`", "`periodic`, over 20 minutes"],
        "CPU time saved at the same error": ["CPU time", "`periodic`", "`random`", "Low rate"],
    }
    for index, (title, header) in enumerate(tables.items()):
        print_table(title, ["Workload", *header], (row[index] for row in rows))


def play_fleet(bench: Bench, recording: Path, minutes: int, feedback: str) -> tuple[int, int, float]:
    """The bytes sent and received, and the error of the merged profile."""
    with collector(bench, feedback) as url:
        arguments = (recording, 60 * minutes, url, bench.scratch / "spool", FLEET_DEVICES, feedback)
        sent, received, _ = map(int, output_of([bench.program("replay"), "fleet", *map(str, arguments)]).split())
        run_quietly(["curl", "-fo", str(bench.profile), f"{url}/v1/profile.sonde?service=replay"])
    return sent, received, float(output_of([bench.program("replay"), "error", str(recording), str(bench.profile)]))


def fleet_row(bench: Bench, workload: Workload, recording: Path, minutes: int) -> list[object]:
    sent, received, error = play_fleet(bench, recording, minutes, "yes")
    sent_alone, received_alone, error_alone = play_fleet(bench, recording, minutes, "no")
    shares = (sent / sent_alone, (sent + received) / (sent_alone + received_alone), error, error_alone)
    return [workload.name, minutes, f"{sent:,}", f"{sent_alone:,}", *(f"{share:.1%}" for share in shares)]


def fleet_rows(bench: Bench) -> Iterator[list[object]]:
    for workload in long_set(bench.scratch, bench.size):
        recording = record_fully(bench, workload)
        for minutes in (1, 10):
            yield fleet_row(bench, workload, recording, minutes)


def run_fleet(bench: Bench) -> None:
    header = ["Workload", "Minutes", "Bytes sent", "Without feedback", "Ratio", "With those received"]
    header += ["Error of the merge", "Without feedback"]
    print_table(f"{FLEET_DEVICES} devices that run one program", header, fleet_rows(bench))


def count_wakes(pid: int) -> int:
    statuses = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return sum(int(re.findall(r"^voluntary_ctxt_switches:\s+(\d+)", status, re.MULTILINE)[0]) for status in statuses)


def cost_row(bench: Bench, options: str, pinning: Command) -> list[str]:
    """The program also loses time to the machine, so a stretch alone before each run gives the zero."""
    measured = []
    with running([*pinning, bench.program("watchful"), "1", "0"]) as watchful:
        for _ in range(bench.rounds):
            read(watchful)
            time.sleep(2)
            native_share = read(watchful).lost_share
            with running([*pinning, *bench.attach(f"watch {options}", watchful.pid)]):
                time.sleep(2)
                read(watchful)
                time.sleep(4)
                measured.append((1 + read(watchful).lost_share) / (1 + native_share) - 1)
    return [f"`{options}`", "the program's" if pinning else "its own", points_with_error(measured)]


def idle_row(bench: Bench, options: str) -> list[str]:
    with (
        running(["cat"]) as idler,
        collector(bench, "idle") as url,
        running(bench.attach(f"watch {options} {sending(bench, url)}", idler.pid)) as sonde,
    ):
        time.sleep(3)
        before = count_wakes(sonde.pid)
        time.sleep(10)
        return [f"`{options}`", f"{(count_wakes(sonde.pid) - before) / 10:.1f}"]


def run_cost(bench: Bench) -> None:
    samplers = ["--sampler perf", "--sampler ptrace"]
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    pinnings: list[Command] = [[], one_cpu]
    rows = (cost_row(bench, options, pinning) for options in samplers for pinning in pinnings)
    print_table("Time that a busy thread loses to `watch`", ["Options", "Sonde's CPU", "Measured"], rows)
    print_table("An idle target", ["Options", "Wake-ups a second"], (idle_row(bench, options) for options in samplers))


def churn(bench: Bench) -> Command:
    """Brief processes, binaries that are never seen again, and a compiler of 30 MB."""
    compile_once = shlex.join(compilation(bench.scratch, 12, "-O2"))
    fresh = f"{bench.scratch}/fresh-$RANDOM"
    once = f"for i in $(seq 40); do f={fresh}; cp /bin/true $f; $f; rm $f; done; {compile_once}"
    return ["bash", "-c", f"while true; do {once}; done"]


def resident_each_second(status: Path, seconds: int) -> Iterator[int]:
    for _ in range(seconds):
        time.sleep(1)
        yield read_bytes_fields(status, "VmRSS")


def soak_row(bench: Bench, name: str, command: Command) -> list[object]:
    quarter_s = 60 * SOAK_MINUTES_IN_ROUND * bench.rounds // 4
    with collector(bench, "soak") as url:
        watch = [str(bench.build / "sonde"), "watch", *sending(bench, url).split(), "--send-every", "5s", "--"]
        with running([*watch, *command]) as sonde:
            status = Path(f"/proc/{sonde.pid}/status")
            quarters = [statistics.mean(resident_each_second(status, quarter_s)) for _ in range(4)]
            peak, own = read_bytes_fields(status, "VmHWM"), read_bytes_fields(status, "RssAnon")
            files = len(os.listdir(f"/proc/{sonde.pid}/fd"))
    return [name, *(f"{size / 1e6:.1f} MB" for size in [*quarters, peak, own]), files]


def run_soak(bench: Bench) -> None:
    targets = {"Churn": churn(bench), "200 MB of code": [bench.program("watchful_vast"), "1", "0"]}
    print_table(
        f"The agent's resident memory over {SOAK_MINUTES_IN_ROUND * bench.rounds} minutes, while it sends",
        ["Target", "First quarter", "Second", "Third", "Last", "Peak", "Heap at the end", "Descriptors"],
        (soak_row(bench, name, command) for name, command in targets.items()),
    )
