"""Starts durable_jobs as replicas, and follows what they print. The demo and the tests share it."""

import dataclasses
import re
import subprocess
import threading
import time

PATIENCE = 45  # Seconds. Only something that is broken takes this long.


@dataclasses.dataclass
class Run:
    replica: "Replica"
    job: str
    occurrence: int
    attempt: int
    token: int
    began: float
    ended: float = None
    end: str = None  # finished, stopped or killed


def eventually(find, what):
    """Returns the first true result of `find`."""
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return found


class Replica:
    """Adds each of its runs to the list `runs`, and keeps its other output in `messages`."""

    def __init__(self, command, name, runs, **popen_arguments):
        self.name, self.runs, self.messages = name, runs, []
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **popen_arguments)
        self.reader = threading.Thread(target=self.read)
        self.reader.start()

    def read(self):
        active = {}
        for line in self.process.stdout:
            event = re.match(r"(\w+) (\S+) occurrence=(\d+) attempt=(\d+) token=(\d+)", line)
            if not event:
                self.messages.append(line.strip())
            elif event[1] == "started":
                active[event[2]] = Run(self, event[2], *map(int, event.groups()[2:]), time.time())
                self.runs.append(active[event[2]])
            else:
                run = active.pop(event[2])
                run.ended, run.end = time.time(), event[1]
        for run in active.values():
            run.ended, run.end = time.time(), "killed"

    def said(self, text):
        return [message for message in self.messages if text in message]

    def stop(self):
        """Shuts it down cleanly, and returns its exit status."""
        eventually(lambda: self.said("ready"), f"{self.name} to start")
        self.process.terminate()
        return self.wait()

    def kill(self):
        self.process.kill()
        self.wait()

    def wait(self):
        status = self.process.wait(PATIENCE)
        self.reader.join()
        self.process.stdout.close()
        return status
