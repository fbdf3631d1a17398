"""What `sonde count` costs on the JVM with its default settings, from launch until the profile is written."""

import zipfile
from collections.abc import Iterator

from harness import (
    Bench,
    Command,
    Slowdowns,
    median_times_ns,
    megabytes,
    milliseconds,
    print_slowdowns,
    print_table,
    run_quietly,
)
from memory import peak_bytes
from workloads import JARS, java_set

FEW_CONTEXTS = 100_000


def with_option(command: Command, option: str) -> Command:
    return [command[0], option, *command[1:]]


def variants(bench: Bench, command: Command, with_peers: bool) -> list[Command]:
    """Alone, counted, and then under JaCoCo and JFR."""
    if not with_peers:
        return [command, bench.sonde("count", command)]
    with zipfile.ZipFile(JARS / "org.jacoco.agent.jar") as bundle:
        jacoco = bundle.extract("jacocoagent.jar", bench.scratch)
    return [
        *variants(bench, command, with_peers=False),
        with_option(command, f"-javaagent:{jacoco}=destfile={bench.scratch / 'jacoco.exec'},append=false"),
        with_option(command, f"-XX:StartFlightRecording=settings=profile,filename={bench.scratch / 'flight.jfr'}"),
    ]


def slowdowns(bench: Bench, with_peers: bool) -> Iterator[Slowdowns]:
    for workload in java_set(bench.scratch):
        alone_ns, *others_ns = median_times_ns(bench, variants(bench, workload.command, with_peers))
        ratios = [ns / alone_ns for ns in others_ns]
        yield Slowdowns(workload.name, alone_ns, ratios)


def run_slowdown(bench: Bench) -> None:
    print_slowdowns("Slowdown on the JVM", ["`count`"], slowdowns(bench, with_peers=False))


def run_against_peers(bench: Bench) -> None:
    columns = ["`count`", "JaCoCo", "JFR"]
    print_slowdowns("Slowdown on the JVM, beside JaCoCo and JFR", columns, slowdowns(bench, with_peers=True))


def run_startup(bench: Bench) -> None:
    source = bench.scratch / "Hello.java"
    source.write_text('class Hello { public static void main(String[] words) { System.out.println("hello"); } }')
    run_quietly(["javac", str(source)])
    commands = variants(bench, ["java", "-cp", str(bench.scratch), "Hello"], with_peers=True)
    alone_ns, *others_ns = median_times_ns(bench, commands)
    row = [milliseconds(alone_ns), *(f"+{milliseconds(ns - alone_ns)}" for ns in others_ns)]
    print_table("A Java program that prints a line", ["Alone", "`count`", "JaCoCo", "JFR"], [row])


def size_rows(bench: Bench) -> Iterator[list[str]]:
    for workload in java_set(bench.scratch):
        alone = peak_bytes(workload.command)
        limited = peak_bytes(bench.sonde(f"count --max-contexts {FEW_CONTEXTS}", workload.command))
        counted = peak_bytes(bench.sonde("count", workload.command))
        tables = ("contexts", "functions WHERE calls > 0", "skipped")
        rows = (f"{bench.ask(f'SELECT count(*) FROM {table}'):,}" for table in tables)
        yield [workload.name, *map(megabytes, (alone, counted, limited, bench.profile.stat().st_size)), *rows]


def run_size(bench: Bench) -> None:
    memory = ["Peak memory alone", "With sonde", f"With {FEW_CONTEXTS:,} contexts"]
    header = ["Program", *memory, "Profile", "Contexts", "Methods that ran", "Skipped"]
    print_table("Memory and size of counts on the JVM", header, size_rows(bench))
