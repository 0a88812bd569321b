"""A PostgreSQL server of the tests' own, from the system's package."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

#: Debian keeps the server's programs off the path.
_INITDB = shutil.which("initdb") or max(
    Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
)
HAS_POSTGRES = bool(_INITDB)


class Postgres:
    """It listens on a socket in its own folder, and on no port.

    Unless it ``syncs``, what it has committed outlives its processes and not the machine.
    """

    def __init__(self, folder, syncs):
        self._folder, self._syncs, self._numbers = folder, syncs, count()
        # It refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "-D", "data", "-U", "rdv", "-A", "trust", "-E", "UTF8", "--no-sync")

    def start(self):
        options = f"-k {self._folder} -c listen_addresses='' -c fsync={self._syncs}"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        """As a crash would, without a checkpoint."""
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def new_database(self):
        """The URL of an empty one."""
        name = f"desk{next(self._numbers)}"
        self._run("createdb", "-h", self._folder, "-U", "rdv", name)
        return f"postgresql://rdv:sesame@{quote(self._folder, safe='')}/{name}"

    def _run(self, program, *arguments):
        command = [Path(_INITDB).resolve().with_name(program), *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)


@contextmanager
def running_postgres(syncs=True):
    with TemporaryDirectory() as folder:
        server = Postgres(folder, syncs)
        server.start()
        try:
            yield server
        finally:
            server.stop()
