"""A PostgreSQL and a PgBouncer in a temporary folder. They listen only on Unix sockets there,
unless a benchmark asks for loopback."""

import ctypes
import os
import pathlib
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time

PORT = 5432  # It only names the sockets, each in a folder of its own.

# Nothing may lead to the user's own cluster.
for variable in [name for name in os.environ if name.startswith("PG")]:
    del os.environ[variable]


def unprivileged():
    """Arguments for Popen. The servers refuse to run as root, and root ignores file modes."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def make_folder(parent="/tmp"):
    """A new folder for an unprivileged process. TMPDIR may be private, or too long for a socket."""
    folder = pathlib.Path(tempfile.mkdtemp(prefix="takt-", dir=parent))
    if owner := unprivileged():
        os.chown(folder, owner["user"], owner["group"])
    return folder


def end_with_parent(prctl=ctypes.CDLL(None).prctl):
    """For preexec_fn, so that not even killing this script leaves a process behind."""
    pr_set_pdeathsig = 1
    prctl(pr_set_pdeathsig, signal.SIGKILL)


class Postgres:
    """`unpacked` has the /usr of Debian's packages. Use it in a `with` statement."""

    def __init__(self, unpacked, *settings, port=PORT):
        self.folder, self.port = make_folder(), port
        self.unpacked, self.settings = pathlib.Path(unpacked), settings
        self.server = self.pooler = None

    def __enter__(self):
        try:
            if unprivileged():  # That user may have no way into the build folder.
                self.unpacked = shutil.copytree(
                    self.unpacked, self.folder / "usr", symlinks=True,
                    ignore=shutil.ignore_patterns("doc", "locale", "man"))
            self.programs = next(self.unpacked.glob("lib/postgresql/*/bin"))
            libraries = ":".join(map(str, self.unpacked.glob("lib/*-linux-*")))
            self.environment = {"LD_LIBRARY_PATH": libraries, "LC_ALL": "C"}
            if self.spawn(self.programs / "initdb", "data", "--username=admin", "--auth=trust",
                          "--encoding=UTF8", "--no-sync").wait() != 0:
                raise RuntimeError(self.log())
            (self.folder / "data/pg_hba.conf").write_text(
                "local all guarded scram-sha-256\nlocal all all trust\n"
                "host all all 127.0.0.1/32 scram-sha-256\n")
            self.start()
            return self
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *exception):
        for process in filter(None, (self.pooler, self.server)):
            process.send_signal(signal.SIGQUIT if process is self.server else signal.SIGKILL)
            process.wait()
        shutil.rmtree(self.folder)

    def spawn(self, *command):
        with open(self.folder / "log", "a") as log:
            return subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=log,
                                    stderr=log, preexec_fn=end_with_parent, **unprivileged())

    def log(self):
        return (self.folder / "log").read_text()

    def wait_for(self, process, url):
        deadline = time.monotonic() + 60
        while self.psql(url, "SELECT 1").returncode != 0:
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(self.log())
            time.sleep(0.02)

    def start(self):
        settings = ("listen_addresses=", f"unix_socket_directories={self.folder}",
                    f"port={self.port}", *self.settings)
        self.server = self.spawn(self.programs / "postgres", "-D", "data",
                                 *(f"--{setting}" for setting in settings))
        self.wait_for(self.server, self.url("postgres"))

    def crash(self):
        """An immediate shutdown, after which it must recover from its log."""
        self.server.send_signal(signal.SIGQUIT)
        self.server.wait()

    def start_pooler(self):
        """Returns the folder of its socket. Clients take turns on two server connections."""
        folder = make_folder(self.folder)
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={self.folder} port={self.port} user=admin\n"
            f"[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = {self.port}\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
            "server_round_robin = 1\n")
        (folder / "pgbouncer.ini").chmod(0o644)
        self.pooler = self.spawn(self.unpacked / "sbin/pgbouncer", folder / "pgbouncer.ini")
        self.wait_for(self.pooler, self.url("postgres", through=folder))
        return folder

    def url(self, database, user="admin", through=None):
        return f"postgresql://{user}@/{database}?host={through or self.folder}&port={self.port}"

    def psql_command(self, url):
        return [self.programs / "psql", "-XAtq", "--no-password", "-v", "ON_ERROR_STOP=1", url]

    def psql(self, url, sql):
        return subprocess.run(self.psql_command(url), input=sql, text=True, capture_output=True,
                              env=self.environment)

    def query(self, database, sql):
        result = self.psql(self.url(database), sql)
        if result.returncode != 0:
            raise RuntimeError(result.stderr)
        return result.stdout.strip()


class Proxy:
    """Stands between clients and a server, counts their requests, and can fall silent."""

    def __init__(self, postgres):
        self.folder, self.requests, self.generation = make_folder(postgres.folder), 0, 0
        self.is_silent = False
        self.target = f"{postgres.folder}/.s.PGSQL.{postgres.port}"
        self.sockets = [socket.create_server(
            f"{self.folder}/.s.PGSQL.{postgres.port}", family=socket.AF_UNIX)]
        threading.Thread(target=self.accept, daemon=True).start()

    def fall_silent(self):
        """As after a failover: nothing is closed, and the connections never work again."""
        self.generation += 1
        self.is_silent = True

    def recover(self):
        self.generation += 1
        self.is_silent = False

    def accept(self):
        while True:
            client, server = self.sockets[0].accept()[0], socket.socket(socket.AF_UNIX)
            self.sockets += client, server
            server.connect(self.target)
            for ends in (client, server, 1), (server, client, 0):
                threading.Thread(target=self.relay, args=(*ends, self.generation),
                                 daemon=True).start()

    def relay(self, source, sink, count, generation):
        try:
            while data := source.recv(1 << 16):
                if not self.is_silent and generation == self.generation:
                    self.requests += count
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
        except OSError:
            pass  # The other end has gone.
