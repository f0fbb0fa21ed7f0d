"""Postgres, PgBouncer and Redis of the tests' own, on spare loopback ports. Without the program, a test is skipped."""

import contextlib
import glob
import os
import pwd
import random
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg2
import pytest

from judge_pipeline_tests.support.commands import wait_for
from judge_pipeline_tests.support.processes import require_processes

SECRET = "hush7f3a"
"""On both sides of the password's awkward characters, so that a search for it finds any part that leaked."""
PASSWORD = f"{SECRET}@/{SECRET}"
ENCODED = f"{SECRET}%40%2F{SECRET}"


class Service:
    """A server in a folder of its own. Under root it runs as `nobody`, since Postgres and PgBouncer refuse root."""

    ready: str
    """The line of its log that says so."""
    stop_signal = signal.SIGTERM

    def __enter__(self):
        require_processes()
        self._cleanup = contextlib.ExitStack()
        with self._cleanup:
            self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="judge-", dir="/tmp")))
            self._options = {"cwd": self.folder}
            if os.geteuid() == 0:
                nobody = pwd.getpwnam("nobody")
                os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
                self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            self.prepare()
            for _ in range(5):  # another test may take the port first
                self.port = spare_port()
                if self._launch():
                    break
            else:
                pytest.fail(self.log)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_):
        with self._cleanup:
            self.stop()

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    @property
    def pid(self):
        return self._process.pid

    def prepare(self):
        pass

    def start(self):
        assert self._launch(), self.log

    def crash(self):
        """Does not wait."""
        self._process.send_signal(self.stop_signal)

    def stop(self):
        self.crash()
        self._process.wait()

    def write(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o644)
        return name

    def _launch(self):
        with open(self.folder / "log", "w") as log:
            self._process = subprocess.Popen(self.command(), stdout=log, stderr=log, **self._options)
        wait_for(lambda: self.ready in self.log or self._process.poll() is not None)
        return self._process.poll() is None


class Postgres(Service):
    ready = "ready to accept connections"
    stop_signal = signal.SIGQUIT  # as in a crash

    @property
    def url(self):
        return self.url_of("postgres")

    def url_of(self, database):
        return f"postgresql://postgres:{ENCODED}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{secrets.token_hex(4)}"
        sql(self.url, f"CREATE DATABASE {name}")
        return self.url_of(name)

    def prepare(self):
        password = f"--pwfile={self.write('password', PASSWORD)}"
        options = ["--username=postgres", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"]
        command = [_program("initdb"), *options, password, "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._options)

    def command(self):
        return [_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]


class PgBouncer(Service):
    """In transaction mode, with few connections, so that clients do get one another's."""

    ready = "process up"

    def __init__(self, server):
        self._server = server

    def pooled(self, url):
        """As Supabase writes it."""
        through = url.replace(f":{self._server.port}/", f":{self.port}/")
        return f"{through.replace('postgresql://', 'postgres://')}?pgbouncer=true"

    def command(self):
        users = self.write("users", f'"postgres" "{PASSWORD}"\n')
        settings = f"""[databases]
* = host=127.0.0.1 port={self._server.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {self.port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {users}
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
server_login_retry = 1
"""
        return [_program("pgbouncer"), self.write("pgbouncer.ini", settings)]


class Redis(Service):
    ready = "Ready to accept connections"

    @property
    def url(self):
        return f"redis://:{ENCODED}@127.0.0.1:{self.port}/0"

    def command(self):
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [_program("redis-server"), *address, "--save", "", "--requirepass", PASSWORD]


postgres, pgbouncer, redis = Postgres, PgBouncer, Redis


@contextlib.contextmanager
def connected(url):
    with contextlib.closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        yield connection.cursor()


def sql(url, statement):
    """The rows, if the statement gives any."""
    with connected(url) as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def dump(url):
    """All that the database holds, as text."""
    return subprocess.run([_program("pg_dump"), url], check=True, capture_output=True, text=True).stdout


def _program(name):
    folders = [*sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True), os.environ["PATH"], "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(
        f"This test needs `{name}` (Debian: postgresql, pgbouncer and redis-server)."
    )


def spare_port():
    """Below the range of outgoing connections, so that it stays free while its server is stopped."""
    while True:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", random.SystemRandom().randrange(20_000, 32_000)))
            return probe.getsockname()[1]
