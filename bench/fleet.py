"""One collector under a simulated fleet, with each store. The devices and ClickHouse share its machine."""

import json
import socket
import statistics
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import Bench, Command, milliseconds, output_of, print_table, running

START_CLICKHOUSE = Path(__file__).parent.parent / "scripts" / "start-clickhouse"
SHARDS = 2


def fetch(url: str, body: str | None = None) -> bytes:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, body.encode() if body else None) as answer:
        return bytes(answer.read())


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
    return ports


def await_port(port: int) -> None:
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError(f"ClickHouse has not opened port {port}")


@contextmanager
def clickhouse(folder: Path) -> Iterator[list[str]]:
    """Gives the URL of each shard."""
    ports = free_ports(2 * SHARDS)
    http, tcp = ports[:SHARDS], ports[SHARDS:]
    with ExitStack() as stack:
        for shard in range(SHARDS):
            arguments = (START_CLICKHOUSE, folder / str(shard), http[shard], tcp[shard], *tcp)
            stack.callback(stack.enter_context(running(list(map(str, arguments)))).kill)
        for port in ports:
            await_port(port)
        yield [f"http://127.0.0.1:{port}" for port in http]


def metrics_of(url: str) -> dict[str, float]:
    lines = fetch(f"{url}/metrics").decode().splitlines()
    return {line.split()[0]: float(line.split()[1]) for line in lines if not line.startswith("#")}


def time_merge(bench: Bench, url: str) -> float:
    start_ns = time.monotonic_ns()
    bench.profile.write_bytes(fetch(url))
    return time.monotonic_ns() - start_ns


def check_nothing_lost(bench: Bench, sent: dict[str, int], devices: int, minutes: int) -> None:
    merged = dict(bench.query("SELECT key, value FROM run"))
    found = (merged["devices"], merged["batches"], merged["bytes_sent"], merged["unprofiled_ns"])
    expected = (devices, devices * minutes, sent["body_bytes"], 0)
    if found != expected or abs(merged["cpu_ns"] - sent["cpu_ns"]) > 1000:
        raise AssertionError(f"sent {sent} from {devices} devices, but the merge has {merged}")


def load(bench: Bench, store: Command, devices: int, minutes: int) -> list[str]:
    """A row of the table, up to the store's size."""
    collect = [str(bench.build / "sonde"), "collect", "--listen", "127.0.0.1:0", "--max-rate", "1M", *store]
    with running(collect, stderr=None) as collector:
        assert collector.stdout
        url = collector.stdout.readline().split()[2]
        start_s = int(time.time()) - 2 * 3600
        began = time.monotonic()
        arguments = (url.split(":")[2], devices, minutes, start_s)
        sent = json.loads(output_of([bench.program("fleet"), *map(str, arguments)]))
        batches_per_s = sent["batches"] / (time.monotonic() - began)
        metrics = metrics_of(url)
        merge = f"{url}/v1/profile.sonde?service=orders&version=1.4.2&from={start_s}"
        merge_ns = statistics.median(time_merge(bench, merge) for _ in range(bench.rounds))
        check_nothing_lost(bench, sent, devices, minutes)
    return [
        f"{devices:,}",
        str(minutes),
        f"{batches_per_s:,.0f}",
        f"{metrics['process_cpu_seconds_total'] / sent['batches'] * 1e6:.0f} µs",
        f"{metrics['sonde_peak_resident_bytes'] / 1e6:.0f} MB",
        milliseconds(merge_ns),
        f"{sent['body_bytes'] / sent['batches']:.0f}",
    ]


def load_sqlite(bench: Bench, devices: int, minutes: int) -> list[str]:
    folder = bench.scratch / f"sqlite-{devices}"
    row = load(bench, ["--data", str(folder)], devices, minutes)
    return ["SQLite", *row, f"{(folder / 'fleet.db').stat().st_size / devices / minutes:.0f}"]


def load_clickhouse(bench: Bench, devices: int, minutes: int) -> list[str]:
    with clickhouse(bench.scratch / f"clickhouse-{devices}") as urls:
        row = load(bench, [*(f"--clickhouse={url}" for url in urls), "--clickhouse-cluster=shards"], devices, minutes)
        size = sum(int(fetch(url, "SELECT sum(bytes_on_disk) FROM system.parts WHERE active")) for url in urls)
    return [f"ClickHouse, {SHARDS} shards", *row, f"{size / devices / minutes:.0f}"]


def run_load(bench: Bench) -> None:
    """The last case is cut short for the sake of the benchmark's own time."""
    cases = [(load_sqlite, 1000, 60), (load_sqlite, 10_000, 60), (load_clickhouse, 1000, 60)]
    cases.append((load_clickhouse, 10_000, 6))
    header = ["Store", "Devices", "Minutes", "Batches a second", "Collector's CPU a batch", "Its peak memory"]
    print_table(
        "A batch a minute from each device, replayed as fast as one collector takes them. None was lost or doubled.",
        [*header, "Merging them all", "Bytes sent a batch", "Bytes stored a batch"],
        (run(bench, devices, minutes) for run, devices, minutes in cases),
    )
