"""The reference set and the Java set: five stock programs each, on seeded inputs that take them a few seconds."""

import random
import re
from dataclasses import dataclass
from pathlib import Path

from harness import Command, output_of

INPUTS = Path(__file__).parent / "inputs"
JARS = Path("/usr/share/java")
ECJ_MAIN = "org.eclipse.jdt.internal.compiler.batch.Main"


@dataclass(frozen=True)
class Workload:
    name: str
    command: Command
    pattern: str = ""  # for `sonde probe`: it takes in the hottest functions


def write_text(path: Path, words: int) -> str:
    generator = random.Random(1)
    vocabulary = ["".join(generator.choices("etaoinshrdlucmfwyp", k=generator.randint(2, 9))) for _ in range(20000)]
    weights = [1 / rank for rank in range(1, len(vocabulary) + 1)]
    path.write_text(" ".join(generator.choices(vocabulary, weights, k=words)))
    return str(path)


def c_function(number: int, generator: random.Random) -> str:
    def term() -> str:
        return generator.choice(["a[i]", "b[j]", "sum", "i", "j", str(generator.randint(2, 99))])

    def expression() -> str:
        return f"({term()} {generator.choice('+-*^|&')} {term()}) {generator.choice('+-*^')} {term()}"

    cases = " ".join(f"case {case}: sum += {expression()}; break;" for case in range(generator.randint(2, 6)))
    call = f"f{generator.randrange(number)}(b, a, j)" if number else "0"
    return (
        f"long f{number}(long *a, long *b, int n) {{ long sum = 0;\n"
        f"  for (int i = 0; i < n; i++) for (int j = i; j < n; j += {generator.randint(1, 3)}) {{\n"
        f"    if (({expression()}) > sum) a[i] = {expression()}; else b[j] += {call};\n"
        f"    switch (a[j] & 7) {{ {cases} }} }}\n"
        "  return sum; }\n"
    )


def write_c_source(path: Path, functions: int) -> str:
    generator = random.Random(2)
    path.write_text("".join(c_function(number, generator) for number in range(functions)))
    return str(path)


def compilation(scratch: Path, functions: int, *options: str) -> Command:
    cc1 = output_of(["gcc", "-print-prog-name=cc1"]).strip()
    return [cc1, "-quiet", *options, write_c_source(scratch / "source.c", functions), "-o", "/dev/null"]


def scaled_orders(scratch: Path, size: float) -> Path:
    path = scratch / "orders.sql"
    text = (INPUTS / "orders.sql").read_text()
    path.write_text(re.sub(r"\b(50000|600000)\b", lambda rows: str(round(int(rows[0]) * size)), text))
    return path


def reference_set(scratch: Path, size: float = 1) -> list[Workload]:
    text = write_text(scratch / "text", round(600_000 * size))
    more_text = write_text(scratch / "more-text", round(1_200_000 * size))
    orders = scaled_orders(scratch, size)
    block_size = f"--block-size={round(1024 * size)}KiB"
    return [
        Workload("sqlite3", ["sqlite3", ":memory:", f".read '{orders}'"], "libsqlite3:sqlite3Btree*"),
        Workload("xz -6", ["xz", "-6", "-T1", "-c", text], "liblzma:*"),
        Workload("lua5.4", ["lua5.4", str(INPUTS / "calls.lua"), str(round(30 * size))], "lua5.4:*"),
        Workload("cc1 -O2", compilation(scratch, round(250 * size), "-O2"), "cc1:bitmap_*"),
        Workload("xz -T2", ["xz", "-6", "-T2", block_size, "-c", more_text], "liblzma:*"),
    ]


def java_class(number: int, generator: random.Random) -> str:
    def term() -> str:
        return generator.choice(["item.length()", "sum", "i", "seen.size()", str(generator.randint(2, 99))])

    def expression() -> str:
        return f"({term()} {generator.choice('+-*^|&')} {term()}) {generator.choice('+-*^')} {term()}"

    cases = " ".join(f"case {case}: sum += {expression()}; break;" for case in range(generator.randint(2, 6)))
    call = f"new C{generator.randrange(number)}<String>().weigh(items)" if number else "0"
    return (
        f"class C{number}<T extends Comparable<T>> {{ final Map<String, List<T>> seen = new HashMap<>();\n"
        "  int weigh(List<String> items) { int sum = 0, i = 0;\n"
        f"    for (String item : items) {{ if (({expression()}) > sum) i = {expression()}; else sum += {call};\n"
        f"      switch (i & 7) {{ {cases} }}\n"
        '      seen.computeIfAbsent(item + "/" + i, key -> new ArrayList<>()).sort(Comparator.reverseOrder()); }\n'
        f"    return sum + items.stream().filter(seen::containsKey).mapToInt(s -> s.length() * {number}).sum(); }} }}\n"
    )


def write_java_source(path: Path, classes: int) -> str:
    generator = random.Random(3)
    path.write_text("import java.util.*;\n" + "".join(java_class(number, generator) for number in range(classes)))
    return str(path)


def java_set(scratch: Path) -> list[Workload]:
    """Each command starts with `java`, so that a peer's options can follow that."""
    source = write_java_source(scratch / "Source.java", 300)
    text = write_text(scratch / "words", 500_000)
    h2 = ["org.h2.tools.RunScript", "-url", "jdbc:h2:mem:", "-script", str(INPUTS / "orders-h2.sql")]
    clojure = ["clojure.main", str(INPUTS / "words.clj"), text]
    ecj = [ECJ_MAIN, "-8", "-nowarn", "-proc:none", "-d", str(scratch), source]
    return [
        Workload("javac", ["java", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-d", str(scratch), source]),
        Workload("H2", ["java", "-cp", str(JARS / "h2.jar"), *h2]),
        Workload("Rhino", ["java", "-jar", str(JARS / "js.jar"), str(INPUTS / "calls.js")]),
        Workload("Clojure", ["java", "-cp", str(JARS / "clojure.jar"), *clojure]),
        Workload("ECJ", ["java", "-cp", str(JARS / "eclipse-jdt-core.jar"), *ecj]),
    ]
