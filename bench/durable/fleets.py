"""Fleets of takt's replicas or Quartz's, on one PostgreSQL, and what they have run."""

import collections
import itertools
import pathlib
import secrets
import socket
import subprocess
import sys
import threading
import time
import zipfile

HERE = pathlib.Path(__file__).resolve().parent
sys.path += [str(HERE.parents[1] / "test/durable/processes"),
             str(HERE.parents[1] / "examples/durable_jobs")]
import servers
from replicas import eventually

JARS = [f"/usr/share/java/{name}.jar" for name in
        ("quartz2", "postgresql", "c3p0", "slf4j-api", "slf4j-nop")]

Event = collections.namedtuple("Event", "kind job occurrence time process")


class Bench(servers.Postgres):
    """The server has its default durability: fsync and synchronous_commit are on."""

    def __init__(self, unpacked, program):
        with socket.create_server(("127.0.0.1", 0)) as probe:  # JDBC has no Unix sockets.
            port = probe.getsockname()[1]
        super().__init__(unpacked, "listen_addresses=127.0.0.1", port=port)
        self.program, self.password = program, secrets.token_hex()
        self.numbers = itertools.count()

    def __enter__(self):
        super().__enter__()
        self.query("postgres", f"ALTER ROLE admin PASSWORD '{self.password}'")
        return self

    def new_database(self):
        name = f"bench_{next(self.numbers)}"
        self.query("postgres", f"CREATE DATABASE {name}")
        return name

    def takt(self, store, replicas, jobs, period, work=0, lease=None):
        address = {
            "PostgreSQL": lambda: (f"postgresql://admin:{self.password}@127.0.0.1:{self.port}/"
                                   + self.new_database()),
            "SQLite": lambda: self.folder / f"{next(self.numbers)}.db",
        }.get(store, lambda: store)()
        lease_ms = [round(lease * 1000)] if lease else []
        return Fleet([[self.program, address, jobs, period, work * 1000, *lease_ms]] * replicas)

    def quartz(self, batch, replicas, jobs, period, work=0):
        classes = ":".join([*JARS, str(self.folder)])
        if not (self.folder / "QuartzReplica.class").exists():
            subprocess.run(["javac", "-cp", classes, "-d", self.folder,
                            HERE / "QuartzReplica.java"], check=True)
        database = self.new_database()
        schema = zipfile.ZipFile(JARS[0]).read("org/quartz/impl/jdbcjobstore/tables_postgres.sql")
        self.query(database, "\\set ON_ERROR_STOP 0\n" + schema.decode())  # It begins with DROPs.
        url = f"jdbc:postgresql://127.0.0.1:{self.port}/{database}?user=admin&password="
        command = ["java", "-cp", classes, "QuartzReplica", url + self.password, jobs, period,
                   work * 1000, batch]
        return Fleet([command + ["declare"]] + [command + ["join"]] * (replicas - 1))


class Fleet:
    """Starts its processes one after another. Use it in a `with` statement."""

    def __init__(self, commands):
        self.events, self.processes = [], []
        began = time.time()
        for command in commands:
            process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE,
                                       stdout=subprocess.PIPE, text=True)
            self.processes.append(process)
            for line in process.stdout:
                if line == "ready\n":
                    break
                self.note(line, process)
            else:
                raise RuntimeError(f"{command[0]} did not start")
            threading.Thread(target=self.read, args=(process,), daemon=True).start()
        self.ready_at = time.time()
        self.start_up = self.ready_at - began

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.kill()
            process.wait()

    def note(self, line, process):
        kind, job, occurrence, moment = line.split()
        self.events.append(Event(kind, job, int(occurrence), float(moment), process))

    def read(self, process):
        for line in process.stdout:
            self.note(line, process)

    def all(self, kind):
        return [event for event in self.events if event.kind == kind]

    def first_occurrence(self):
        """The first one for which every replica was there."""
        return eventually(lambda: min((event.occurrence for event in self.events
                                       if event.occurrence > self.ready_at), default=0), "a run")

    def cpu_seconds(self):
        return sum(int(task.read_text().split()[0]) for process in self.processes
                   for task in pathlib.Path(f"/proc/{process.pid}/task").glob("*/schedstat")) / 1e9
