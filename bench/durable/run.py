"""Times durable jobs beside clustered Quartz, and prints Markdown tables.

Usage: run.py SERVERS PROGRAM [PART...]
The parts are burst, quartz, latency, growth and kill. Each takes less than three minutes.
"""

import collections
import contextlib
import math
import statistics
import sys
import time

from fleets import Bench


def table(*headings):
    print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def sleep_until(moment):
    time.sleep(max(0, moment - time.time()))


def time_bursts(fleet, jobs, period, rounds):
    """Seconds from the occurrence to the end of its last run, for each round."""
    first = fleet.first_occurrence()
    sleep_until(first + rounds * period - 0.5)
    times = []
    for occurrence in range(first, first + rounds * period, period):
        ends = [event for event in fleet.all("end") if event.occurrence == occurrence]
        if len(ends) != jobs or len({event.job for event in ends}) != jobs:
            raise RuntimeError(f"{len(ends)} runs of {jobs} jobs")
        times.append(max(event.time for event in ends) - occurrence)
    return times


def burst_row(name, fleet, period, rounds):
    with fleet:
        rates = [1000 / seconds for seconds in time_bursts(fleet, 1000, period, rounds)]
    row(name, f"{statistics.median(rates):,.0f}", f"{min(rates):,.0f}", f"{max(rates):,.0f}")


def burst(bench):
    table("1,000 jobs due at once", "Runs per second, median of 9", "Worst", "Best")
    for store, replicas in ("PostgreSQL", 3), ("PostgreSQL", 1), ("SQLite", 3), ("memory", 1):
        burst_row(f"takt, {store}, {replicas}", bench.takt(store, replicas, 1000, 2), 2, 9)


def quartz(bench):
    table("1,000 jobs due at once", "Runs per second, median of 4", "Worst", "Best")
    for batch in 1, 50:
        burst_row(f"Quartz, batches of {batch}, 3", bench.quartz(batch, 3, 1000, 14), 14, 4)


def latency(bench):
    """One job a second. The three run side by side, each in a process and database of its own."""
    table("Start after the occurrence, ms", "Runs", "p50", "p99", "Worst")
    with (bench.quartz(1, 1, 1, 1) as peer, bench.takt("PostgreSQL", 1, 1, 1) as postgres,
          bench.takt("SQLite", 1, 1, 1) as sqlite):
        first = peer.first_occurrence() + 3
        sleep_until(first + 149.5)
    for name, fleet in ("takt, PostgreSQL", postgres), ("takt, SQLite", sqlite), ("Quartz", peer):
        late = sorted(1000 * (event.time - event.occurrence) for event in fleet.all("start")
                      if event.occurrence >= first)
        row(name, len(late), *(f"{late[math.ceil(share * len(late)) - 1]:.1f}"
                               for share in (0.5, 0.99, 1)))


def growth(bench):
    table("Store", "Jobs", "Declaring, us per job", "All due at once, us per run",
          "Idle, CPU us per job and poll")
    for store in "PostgreSQL", "SQLite":
        for jobs in 1000, 3000, 10000:
            with bench.takt(store, 3, jobs, 3) as fleet:
                busy = statistics.median(time_bursts(fleet, jobs, 3, 3))
            with bench.takt(store, 1, jobs, 10**9, lease=6) as fleet:
                time.sleep(0.5)
                before = fleet.cpu_seconds()
                time.sleep(5)  # Five polls.
                idle = (fleet.cpu_seconds() - before) / 5
            row(store, f"{jobs:,}",
                *(f"{1e6 * seconds / jobs:.1f}" for seconds in (fleet.start_up, busy, idle)))


def kill(bench):
    """Nine jobs of 4 s every 10 s. The replica with the most runs is killed in their middle."""
    table("kill -9", "Runs killed", "Takeover, s", "Lost", "Duplicates")
    with contextlib.ExitStack() as cleanup:
        fleets = {"Quartz": cleanup.enter_context(bench.quartz(1, 3, 9, 10, 4))}
        for lease in 30, 7.5:
            fleets[f"takt, lease of {lease} s"] = cleanup.enter_context(
                bench.takt("PostgreSQL", 3, 9, 10, 4, lease))
        occurrence = max(fleet.first_occurrence() for fleet in fleets.values()) + 10
        sleep_until(occurrence + 2)
        killed_at, killed = time.time(), {}
        for name, fleet in fleets.items():
            running = [event for event in fleet.all("start") if event.occurrence == occurrence]
            victim = statistics.mode(event.process for event in running)
            victim.kill()
            killed[name] = {(run.job, occurrence) for run in running if run.process is victim}
        time.sleep(55)
    for name, fleet in fleets.items():
        again = [event.time - killed_at for event in fleet.all("start")
                 if event.time > killed_at and (event.job, event.occurrence) in killed[name]]
        ends = collections.Counter((event.job, event.occurrence) for event in fleet.all("end"))
        row(name, len(killed[name]), f"{max(again):.1f}" if again else "none",
            len(killed[name] - ends.keys()), sum(ends.values()) - len(ends))


def main(unpacked, program, *wanted):
    parts = {part.__name__: part for part in (burst, quartz, latency, growth, kill)}
    if not parts.keys() >= set(wanted):
        sys.exit(__doc__)
    with Bench(unpacked, program) as bench:
        for name in wanted or parts:
            parts[name](bench)


if __name__ == "__main__":
    main(*sys.argv[1:])
