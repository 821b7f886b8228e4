#!/usr/bin/env python3
"""Runs takt's benchmark beside its peers, and prints medians and ratios as Markdown tables.

Every figure comes from a process of its own. Implementations take turns within a cell, so that a
noisy machine slows them alike.
"""

import argparse
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TITLES = {
    "takt": "`task`",
    "watchdog": "`watchdog`",
    "timer": "`takt::timer`",
    "slack": "`slack = 4ms`",
    "steady_timer": "`steady_timer`",
    "deadline": "Stored deadline",
    "asio": "Asio by hand",
    "jdk": "JDK",
    "netty": "Netty",
    "libevent": "libevent",
    "libuv": "libuv",
    "libev": "libev",
}
JAVA_PEERS = ("jdk", "netty")
NETTY_JARS = "/usr/share/java/netty-common.jar:/usr/share/java/jctools-core.jar"
# The serial collector takes the least CPU. A thread that ends would take its CPU time with it.
JAVA_FLAGS = ["-XX:+UseSerialGC", "-Xms1g", "-Xmx4g", "-XX:-UseDynamicNumberOfCompilerThreads"]
COMPILE_CELL = "compile/1"


class Failure(Exception):
    pass


def output_of(command):
    command = [str(word) for word in command]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from error
    if done.returncode != 0:
        raise Failure(f"{' '.join(command)} ended with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


class Runner:
    """Knows the cells, and how to run one with each implementation."""

    def __init__(self, program, scratch, quick):
        self.program = program
        self.scratch = scratch
        self.quick = quick
        self.classpath = os.pathsep.join([str(scratch), os.environ.get("NETTY_JARS", NETTY_JARS)])
        self.has_java = shutil.which("javac") and all(
            Path(entry).exists() for entry in self.classpath.split(os.pathsep)
        )

    def cells(self):
        """Yields (group, cell, implementations wanted, implementations at hand)."""
        for line in output_of([self.program, "--list"]).splitlines():
            group, cell, wanted, *built = line.split()
            yield group, cell, wanted.split(","), built + list(JAVA_PEERS if self.has_java else ())
        yield "compiler", COMPILE_CELL, ["takt", "asio"], ["takt", "asio"]

    def measure(self, cell, name):
        """Returns a list of (figure, unit, value)."""
        if cell == COMPILE_CELL:
            return [("compiler CPU", "s", self.compile_time(name == "takt"))]
        command = self.java() if name in JAVA_PEERS else [self.program]
        lines = output_of([*command, cell, name, *["--quick"] * self.quick]).splitlines()
        figures = [line.split("\t") for line in lines if line.count("\t") == 2]
        if not figures:
            raise Failure(f"{cell} printed no figure for {name}")
        return [(figure, unit, float(value)) for figure, unit, value in figures]

    def java(self):
        if not (self.scratch / "JavaPeers.class").exists():
            source = HERE / "peers/JavaPeers.java"
            output_of(["javac", "-cp", self.classpath, "-d", self.scratch, source])
        return ["java", *JAVA_FLAGS, "-cp", self.classpath, "JavaPeers"]

    def compile_time(self, with_takt):
        def used():
            usage = resource.getrusage(resource.RUSAGE_CHILDREN)
            return usage.ru_utime + usage.ru_stime

        command = (self.program.parent / "compiler.txt").read_text().splitlines()
        command += ["-std=c++20", "-pthread", "-O2", "-E" if self.quick else "-c"]
        command += ["-include", "takt/takt.hpp"] * with_takt
        before = used()
        source = HERE / "scheduler/small_program.cpp"
        output_of([*command, source, "-o", self.scratch / "small_program.o"])
        return used() - before


def select(cells, options):
    """The cells that the command line asks for."""
    if options.cell:
        # Another size of a workload goes in each table that has the workload.
        resized = {}
        for cell in options.cell:
            alike = [entry for entry in cells if entry[1].split("/")[0] == cell.split("/")[0]]
            if not alike:
                raise Failure(f"no such workload: {cell!r}")
            resized.update({(group, cell): rest for group, _, *rest in alike})
        cells = [(*key, *rest) for key, rest in resized.items()]
    seen = set()
    for group, cell, wanted, at_hand in cells:
        workload = group, cell.split("/")[0]
        wanted = [name for name in wanted if options.impl.fullmatch(name)]
        asked_for = options.only.search(cell) or options.only.fullmatch(group)
        # A quick run caps every size, so one size of a workload is enough.
        if wanted and asked_for and not (options.quick and workload in seen):
            seen.add(workload)
            yield group, cell, wanted, at_hand


def run_cell(runner, cell, names, repeat, failures):
    """Returns the samples by (figure, unit), and then by implementation."""
    samples = {}
    for turn in range(repeat):
        for name in reversed(names) if turn % 2 else names:
            try:
                for figure, unit, value in runner.measure(cell, name):
                    samples.setdefault((figure, unit), {}).setdefault(name, []).append(value)
            except Failure as error:
                failures.append(str(error))
    return samples


def number(value):
    """With two digits, as the noise allows no more."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:.2g}"


def entry(row, name, base):
    medians = row["medians"]
    if name not in medians:
        return "skipped" if name in row["skipped"] else "failed"
    if name == base or medians.get(base, 0) <= 0 or "lateness" in row["figure"]:
        return number(medians[name])
    return f"{number(medians[name])} ({number(medians[name] / medians[base])}x)"


def print_table(group, names, rows):
    print(f"\n### {group.capitalize()}\n")
    print("| Cell | Figure | " + " | ".join(TITLES[name] for name in names) + " |")
    print("|---|---|" + "--:|" * len(names))
    for row in rows:
        figure = f"{row['figure']}, {row['unit']}"
        entries = [row["cell"], figure, *(entry(row, name, names[0]) for name in names)]
        print("| " + " | ".join(entries) + " |", flush=True)


def parse_arguments():
    def pattern(text):
        try:
            return re.compile(text)
        except re.error as error:
            raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from error

    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"NETTY_JARS in the environment replaces {NETTY_JARS}."
    )
    add = parser.add_argument
    add("build_dir", type=Path, help="a release build with -DTAKT_BUILD_BENCH=ON")
    add("--only", type=pattern, default="", metavar="REGEX", help="a group, or part of a cell")
    add("--impl", type=pattern, default=".*", metavar="REGEX", help="of " + ", ".join(TITLES))
    add("--cell", action="append", help="a cell of any size, such as fire/10M; may be repeated")
    add("--repeat", type=int, metavar="N", help="runs per figure (3, or 1 with --quick)")
    add("--quick", action="store_true", help="only check that every workload runs")
    add("--json", type=argparse.FileType("w"), metavar="FILE", help="also write every sample here")
    options = parser.parse_args()
    if options.repeat is None:
        options.repeat = 1 if options.quick else 3
    if options.repeat < 1:
        parser.error("--repeat must be at least 1")
    return options


def run_all(runner, options):
    """Prints a table per group, and returns the failures."""
    groups = {}
    for group, *rest in select(list(runner.cells()), options):
        groups.setdefault(group, []).append(rest)
    if not groups:
        raise Failure("no cell matches; `takt_bench --list` names them")

    if options.quick:
        print("A quick run only checks that the benchmark works. Its figures mean nothing.")
    print(f"Median of {options.repeat}; less is better. In brackets: the figure over the first.")
    results, failures, skipped = [], [], set()
    # A cell that is in several tables is run once, with all their implementations taking turns.
    to_run, measured = {}, {}
    for cells in groups.values():
        for cell, wanted, at_hand in cells:
            to_run.setdefault(cell, {}).update({name: None for name in wanted if name in at_hand})
    for group, cells in groups.items():
        rows = []
        for cell, wanted, at_hand in cells:
            if sys.stderr.isatty():
                print(f"{cell:40}", end="\r", file=sys.stderr)
            missing = [name for name in wanted if name not in at_hand]
            skipped.update(cell if name == "takt" else TITLES[name] for name in missing)
            if cell not in measured:
                measured[cell] = run_cell(runner, cell, list(to_run[cell]), options.repeat, failures)
            for (figure, unit), values in measured[cell].items():
                medians = {name: statistics.median(series) for name, series in values.items()}
                row = {"group": group, "cell": cell, "figure": figure, "unit": unit}
                rows.append({**row, "medians": medians, "samples": values, "skipped": missing})
        if rows:
            print_table(group, wanted, rows)
        results += rows
    if skipped:
        print(f"\nSkipped, for want of a library or of Java: {', '.join(sorted(skipped))}.")
    if options.json:
        with options.json as file:
            json.dump({"quick": options.quick, "titles": TITLES, "rows": results}, file, indent=1)
    return failures


def main():
    options = parse_arguments()
    program = options.build_dir.resolve() / "bench" / "takt_bench"
    try:
        if not program.exists():
            raise Failure(f"{program} is missing: build with -DTAKT_BUILD_BENCH=ON")
        with tempfile.TemporaryDirectory() as scratch:
            failures = run_all(Runner(program, Path(scratch), options.quick), options)
    except Failure as error:
        failures = [str(error)]
    for failure in dict.fromkeys(failures):
        print(f"run.py: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
