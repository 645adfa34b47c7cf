"""Measuring a row through one interface, in a folder of its own."""

import os
import shutil
import subprocess
import threading
from contextlib import ExitStack, closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

from benchmarks.table.inputs import Inputs
from benchmarks.table.rows import ROWS
from benchmarks.table.session import session
from benchmarks.table.site import Site
from benchmarks.watching import watched, watching

INTERFACES = {
    "command": "The command line, with its start-up",
    "python": "Python, from files to a report, after `import moltwin`",
    "web": "The web API, from the request until the job is done",
}


class _Mirror(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def _in_python(place, seed):
    ROWS[place].in_python(seed)


class Bench(ExitStack):
    def __init__(self, scratch, seed):
        super().__init__()
        self.scratch, self.seed, self.folder, self._sites = scratch, seed, scratch / "work", {}
        mirror = HTTPServer(("127.0.0.1", 0), partial(_Mirror, directory=self.folder))
        threading.Thread(target=self.enter_context(mirror).serve_forever).start()
        self.callback(mirror.shutdown)
        self.environment = {
            "MOLTWIN_CBIOPORTAL_URL": f"http://127.0.0.1:{mirror.server_port}",
            "MOLTWIN_CACHE": str(self.folder / "cache"),
            "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', '')}",
        }

    def measure(self, interface, row, size):
        inputs = Inputs(self.scratch, size, self.seed)
        if interface == "web":
            return self._web(row, inputs)
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        for name in row.inputs:
            self._copy(inputs, name, self.folder / name)
        return self._python(row) if interface == "python" else self._command(row, inputs)

    def race(self, row):
        if not row.peer:
            return "none"
        ratio = self._apart(row.peer.ratio, self.seed)
        return f"{ratio:,.{1 if ratio < 20 else 0}f} times as fast as {row.peer.what}"

    def _apart(self, function, *arguments):
        with session(self.scratch, self.environment) as pool:
            return pool.submit(function, *arguments).result()

    def _made(self, inputs, name):
        return inputs.path(name) if inputs.path(name).exists() else self._apart(inputs, name)

    def _copy(self, inputs, name, to):
        path = self._made(inputs, name)
        (shutil.copytree if path.is_dir() else shutil.copyfile)(path, to)

    def _python(self, row):
        with session(self.folder, self.environment) as pool:
            with watching(pool.submit(os.getpid).result()) as usage:
                pool.submit(_in_python, ROWS.index(row), self.seed).result()
            return usage

    def _command(self, row, inputs):
        if row.command == "serve":
            site = Site(inputs, self.folder / "store")
            with closing(site), watching(site.process.pid) as usage:
                site.connect()
            return usage
        empty = {"NUMBA_CACHE_DIR": str(self.folder / "kernels")} if row.compiles else {}
        return watched(
            *row.words(self.seed),
            cwd=self.folder,
            env=os.environ | self.environment | empty,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    def _web(self, row, inputs):
        for name in row.inputs:
            self._made(inputs, name)
        # The twin store has a server of its own, so that no other row waits for its making.
        key = inputs.size_name, "store" in row.inputs
        if key not in self._sites:
            workspace = self.scratch / f"workspace {len(self._sites)}"
            if "store" in row.inputs:
                self._copy(inputs, "store", workspace)
            self._sites[key] = self.enter_context(closing(Site(inputs, workspace)))
            self._sites[key].connect()
        site = self._sites[key]
        call = row.on_site(site, self.seed)
        with watching(site.process.pid) as usage:
            call()
        return usage
