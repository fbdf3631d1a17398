"""The throughput that servers and parallel programs lose at the default budget."""

import os
import re
import shlex
import signal
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import Bench, Command, output_of, points_with_error, print_table, run_quietly, running

PAIRS_IN_ROUND = 4
HEADER = ["Program", "Throughput lost", "Reported", "Sampler"]

NGINX_SETTINGS = """daemon off; worker_processes 2; pid nginx.pid; events {}
http { access_log off; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
       scgi_temp_path t; keepalive_requests 1000000; server { listen 127.0.0.1:%d reuseport; return 200 hello; } }
"""


@dataclass(frozen=True)
class Server:
    name: str
    command: str
    load: str  # runs for about two seconds
    rate_pattern: str
    preparation: str = "true"


def compare(bench: Bench, alone: Callable[[], float], profiled: Callable[[], float]) -> list[str]:
    """Both give a rate. They take turns at going first, so that a drift cancels out."""
    lost, reported, samplers = [], [], []
    for pair in range(bench.rounds * PAIRS_IN_ROUND):
        rates = {run: run() for run in ([alone, profiled] if pair % 2 else [profiled, alone])}
        lost.append(1 - rates[profiled] / rates[alone])
        reported.append(bench.value("cost_observed"))
        samplers.append(bench.query("SELECT value FROM run WHERE key = 'sampler'")[0][0])
    return [points_with_error(lost), f"{statistics.mean(reported):.1%}", statistics.mode(samplers)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def postgres(scratch: Path, port: int) -> Server:
    """It refuses to run as root."""
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = "setpriv --reuid 65534 --regid 65534 --clear-groups" if os.geteuid() == 0 else ""
    scratch.chmod(0o777)
    run_quietly(shlex.split(f"{user} {tools}/initdb -D {scratch}/pg -A trust -U bench -N --no-locale"))
    pgbench = f"{tools}/pgbench -h 127.0.0.1 -p {port} -U bench"
    return Server(
        "PostgreSQL, `pgbench -S -c 8`",
        f"{user} {tools}/postgres -D {scratch}/pg -h 127.0.0.1 -p {port} -k ''",
        f"{pgbench} -n -S -c 8 -T 2 postgres",
        r"tps = ([\d.]+)",
        f"{pgbench} -i -s 5 postgres",
    )


def redis(scratch: Path, port: int) -> Server:
    return Server(
        "Redis, `redis-benchmark -t set`",
        f"redis-server --bind 127.0.0.1 --port {port} --dir {scratch} --save ''",
        f"redis-benchmark -p {port} -t set -n 200000 --csv",
        r'"SET","([\d.]+)"',
    )


def nginx(scratch: Path, port: int) -> Server:
    (scratch / "nginx.conf").write_text(NGINX_SETTINGS % port)
    return Server(
        "nginx, `wrk -c 48`",
        f"/usr/sbin/nginx -p {scratch} -c nginx.conf -e stderr",
        f"wrk -t 1 -c 48 -d 2s http://127.0.0.1:{port}/",
        r"Requests/sec: +([\d.]+)",
    )


def rate_of(server: Server) -> float:
    output = output_of(shlex.split(server.load))
    found = re.search(server.rate_pattern, output)
    if not found or "errors" in output:
        raise RuntimeError(f"requests failed:\n{output}")
    return float(found[1])


def rate_while_attached(bench: Bench, server: Server, pid: int) -> float:
    """Sonde starts with the load, so its start-up counts."""
    with running(bench.attach("diagnose", pid)) as sonde:
        rate = rate_of(server)
        sonde.send_signal(signal.SIGINT)
        if sonde.wait() != 0:
            raise RuntimeError("sonde failed")
    return rate


def server_rows(bench: Bench) -> Iterator[list[str]]:
    for make in (postgres, redis, nginx):
        server = make(bench.scratch, free_port())
        with running(shlex.split(server.command), stdout=subprocess.DEVNULL) as process:
            time.sleep(2)
            run_quietly(shlex.split(server.preparation))
            rate_of(server)
            attached = partial(rate_while_attached, bench, server, process.pid)
            yield [server.name, *compare(bench, partial(rate_of, server), attached)]


def run_servers(bench: Bench) -> None:
    print_table("Servers, with `diagnose` attached", HEADER, server_rows(bench))


def rate_of_rounds(command: Command) -> float:
    return 1 / int(output_of(command))


def barrier_rows(bench: Bench) -> Iterator[list[str]]:
    ranks = str(len(os.sched_getaffinity(0)))
    programs = {
        "OpenMP": [bench.program("barriers_openmp")],
        "MPI": ["mpirun.mpich", "-n", ranks, bench.program("barriers_mpi")],
    }
    for name, command in programs.items():
        for options in ("diagnose", "diagnose --sampler ptrace"):
            profiled = partial(rate_of_rounds, bench.sonde(options, command))
            yield [name, *compare(bench, partial(rate_of_rounds, command), profiled)]


def run_barriers(bench: Bench) -> None:
    print_table("Teams that meet at barriers, under `diagnose`", HEADER, barrier_rows(bench))
