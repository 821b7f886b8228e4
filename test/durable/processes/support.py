"""What the tests of real processes share. run.py fills in `setup`."""

import argparse
import itertools
import pathlib
import subprocess
import sys
import unittest

import servers

ROOT = pathlib.Path(__file__).resolve().parents[3]
sys.path.append(str(ROOT / "examples/durable_jobs"))
from replicas import PATIENCE, Replica, eventually

setup = argparse.Namespace()
database_numbers = itertools.count()


class ProcessTest(unittest.TestCase):
    def setUp(self):
        self.postgres = setup.postgres
        self.runs, self.replicas = [], []

    def use_postgres(self, options=""):
        self.database = f"test_{next(database_numbers)}"
        self.postgres.query("postgres", f"CREATE DATABASE {self.database} {options}")
        # Files that have yet to reach the disk are much quicker to delete.
        self.addCleanup(self.postgres.query, "postgres", f"DROP DATABASE {self.database} (FORCE)")
        self.store = self.postgres.url(self.database)

    def use_sqlite(self):
        self.store = servers.make_folder(self.postgres.folder) / "jobs.db"

    def sql(self, text):
        return self.postgres.query(self.database, text)

    def start(self, store=None, every=1, work=0, lease=1, **popen_arguments):
        name = f"replica-{len(self.replicas)}"
        command = [setup.program, "--store", store or self.store, "--name", name,
                   f"--every={every}", f"--work={work}", f"--lease={lease}"]
        self.replicas.append(Replica(command, name, self.runs, preexec_fn=servers.end_with_parent,
                                     **popen_arguments))
        self.addCleanup(self.replicas[-1].kill)
        return self.replicas[-1]

    def command(self, *words, store=None, **popen_arguments):
        """Returns the exit status and the output."""
        result = subprocess.run(
            [setup.program, "--store", store or self.store, "--lease=30", *words], text=True,
            timeout=PATIENCE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **popen_arguments)
        return result.returncode, result.stdout

    def succeeds(self, *words, **arguments):
        status, output = self.command(*words, **arguments)
        self.assertEqual(status, 0, output)
        return output

    def fails(self, mention, *words, **arguments):
        status, output = self.command(*words, **arguments)
        self.assertNotEqual(status, 0, output)
        self.assertIn(mention, output)
        return output

    def declare_jobs(self, **arguments):
        """Stores the example's two jobs, with no occurrence soon."""
        self.assertEqual(self.start(every=10**9, lease=30, **arguments).stop(), 0)

    def run_where(self, job, condition=lambda run: True):
        """Waits for such a run."""
        def find():
            return next((run for run in self.runs if run.job == job and condition(run)), None)
        try:
            return eventually(find, f"a run of {job}")
        except TimeoutError:
            self.fail(f"{self.runs}\n{[replica.messages for replica in self.replicas]}")

    def hears(self, replica, text):
        eventually(lambda: replica.said(text), f"'{text}' from {replica.name}")

    def check_runs(self):
        """What must hold whatever the faults, and however slow the machine."""
        for job in "report", "digest":
            runs = sorted((run for run in self.runs if run.job == job), key=lambda run: run.token)
            for before, after in zip(runs, runs[1:]):
                self.assertLess(before.token, after.token)
                self.assertLess((before.occurrence, before.attempt),
                                (after.occurrence, after.attempt))
            for run in runs:
                self.assertLessEqual(run.occurrence, run.began)
                self.assertTrue(job == "report" or run.attempt == 1)
