"""Five real workloads of a minute or more, for `watch`. Each does a fixed amount of work."""

import os
import shlex
from functools import cache
from pathlib import Path

from harness import output_of, run_quietly
from throughput import free_port
from workloads import Workload, write_text

SOURCES = Path(__file__).parent.parent / "src"
BUILT_LAYERS = ["binary", "digest", "phase", "classfile", "profile", "target", "session", "sample", "probe", "search"]
PYTHON_TESTS = "test_re test_set test_pickle test_unicode test_statistics test_difflib test_itertools test_long"
MORE_PYTHON_TESTS = "test_decimal test_json test_ast test_fractions test_collections test_math test_bytes test_email"
LAST_PYTHON_TESTS = "test_deque test_heapq test_dict test_codecs test_struct test_argparse"
REPORT = "SELECT bid, count(DISTINCT aid % 1000), sum(abalance) FROM pgbench_accounts GROUP BY bid ORDER BY 2;"


def shell(name: str, *lines: str) -> Workload:
    return Workload(name, ["bash", "-e", "-c", "\n".join(lines)])


def build(scratch: Path, size: float) -> Workload:
    sources = [path for layer in BUILT_LAYERS for path in sorted((SOURCES / layer).glob("*.c"))]
    chosen = (sources * 10)[: round(2.3 * len(sources) * size)]
    flags = f"-O2 -g -D_GNU_SOURCE -I{SOURCES} {output_of(['pkg-config', '--cflags', 'glib-2.0']).strip()}"
    rules = [f"o{number}:\n\t-gcc {flags} -c {path} -o /dev/null\n" for number, path in enumerate(chosen)]
    goal = " ".join(f"o{number}" for number in range(len(chosen)))
    (scratch / "Makefile").write_text(f"all: {goal}\n{''.join(rules)}")
    return Workload("build", ["make", "-s", "-C", str(scratch)])


def database(scratch: Path, size: float) -> Workload:
    """The server and its clients together. It refuses to run as root."""
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = "setpriv --reuid 65534 --regid 65534 --clear-groups" if os.geteuid() == 0 else ""
    scratch.chmod(0o777)
    run_quietly(shlex.split(f"{user} {tools}/initdb -D {scratch}/made -A trust -U bench -N --no-locale"))
    (scratch / "report.sql").write_text(REPORT)
    address = f"-h 127.0.0.1 -p {free_port()}"
    pgbench = f"{tools}/pgbench {address} -U bench postgres"
    return shell(
        "database",
        f"data=$(mktemp -u {scratch}/data.XXXXXX); cp -a {scratch}/made $data",
        f"{user} {tools}/postgres -D $data {address} -k '' -F -c jit=off -c max_parallel_workers=0 &",
        "trap 'kill -INT $!; wait; rm -r $data' EXIT",
        f"until {tools}/pg_isready {address}; do kill -0 $!; sleep 0.1; done",
        f"{pgbench} -i -s 10",
        f"for round in $(seq {max(round(5 * size), 1)}); do",
        f"{pgbench} -n -S -t 60000; {pgbench} -n -f {scratch}/report.sql -t 8; {pgbench} -n -t 8000",
        "done",
    )


def pipeline(size: float) -> Workload:
    files = "tar -c -C /usr include lib/python3.11 lib/x86_64-linux-gnu 2>/dev/null"
    return shell(
        "compression",
        f"{files} | head -c {round(1100 * size)}M | xz -1 -T1 | xz -d | gzip -6 | gzip -d | sha256sum",
    )


@cache
def long_set(scratch: Path, size: float = 1) -> list[Workload]:
    tests = (f"{PYTHON_TESTS} {MORE_PYTHON_TESTS} {LAST_PYTHON_TESTS} " * max(round(3 * size), 1)).split()
    text = write_text(scratch / "long-text", round(13_500_000 * size))
    return [
        build(scratch, size),
        database(scratch, size),
        pipeline(size),
        shell("interpreter", f"cd {scratch}; PYTHONHASHSEED=0 /usr/bin/python3 -B -m test {' '.join(tests)} || true"),
        Workload("steady", ["xz", "-6", "-T1", "-c", text]),
    ]
