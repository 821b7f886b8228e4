"""Starts three replicas, kills one in mid-run, and draws who ran what.

Usage: demo.py PROGRAM [URL]
"""

import contextlib
import subprocess
import sys
import tempfile
import time

from replicas import Replica, eventually

EVERY, WORK, LEASE = 2, 1, 1.5  # Seconds
COLUMNS_PER_SECOND = 5


def draw(replicas, runs, origin, end):
    def column(moment):
        return max(0, round((moment - origin) * COLUMNS_PER_SECOND))

    print("\n" + " " * 11 + "".join(
        f"{second} s".ljust(EVERY * COLUMNS_PER_SECOND)
        for second in range(0, int(end - origin), EVERY)))
    for job, delivery in ("report", "at_least_once"), ("digest", "at_most_once"):
        print(f"{job} ({delivery})")
        for replica in replicas:
            row = ["."] * (column(end) + 2)
            for run in (run for run in runs if run.job == job and run.replica is replica):
                first = column(run.began)
                number = str((run.occurrence - origin) // EVERY % 10)
                bar = number.ljust(column(run.ended) - first, "#" if run.attempt == 1 else "+")
                bar += "X" if run.end == "killed" else ""
                row[first:first + len(bar)] = bar
            print(f"  {replica.name:9}{''.join(row)}")
    print("\nA digit numbers the occurrence.  ## first attempt   ++ another attempt   X kill -9\n")


def main(program, store=None):
    with contextlib.ExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory())
        command = [program, "--store", store or f"{folder}/jobs.db", f"--every={EVERY}",
                   f"--work={WORK}", f"--lease={LEASE}"]
        print(f"Three replicas share two jobs, due every {EVERY} s, with a lease of {LEASE} s.")
        runs, replicas = [], []
        for name in "alpha", "beta", "gamma":
            replicas.append(Replica(command + ["--name", name], name, runs))
            cleanup.callback(replicas[-1].kill)

        def reports(count):
            def found():
                return [run for run in runs if run.job == "report"][count - 1:]
            try:
                return eventually(found, "a run")[0]
            except TimeoutError:
                sys.exit("\n".join(replicas[0].messages))

        victim = reports(2).replica
        time.sleep(WORK / 2)
        victim.kill()
        print(f"{victim.name} was killed in mid-run.")
        last = reports(6)
        eventually(lambda: last.end, "the last run to end")
        for replica in replicas:
            if replica is not victim:
                replica.stop()

        draw(replicas, runs, min(run.occurrence for run in runs), time.time())
        for replica in replicas:
            for message in replica.said("takt:"):
                print(f"{replica.name}: {message}")
        print("\n$ durable_jobs status", flush=True)
        subprocess.run(command + ["status"], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
