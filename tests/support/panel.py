"""A real `relight panel` process, and requests to it."""

import http.client
import json
import subprocess
import time
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode, urlsplit

import psutil
from prometheus_client.parser import text_string_to_metric_families

from support import RELIGHT, need_programs, need_root, wait_for


class Answer(NamedTuple):
    code: int
    text: str
    headers: http.client.HTTPMessage

    @property
    def json(self):
        return json.loads(self.text)


class PanelClient:
    """Talks to the panel that printed this link."""

    def __init__(self, url):
        parts = urlsplit(url)
        self.url, self.port = url, parts.port
        self.token = parse_qs(parts.query)["token"][0]

    def ask(self, path, *, method="GET", token=True, headers=None, **parameters):
        sent = ({"Authorization": f"Bearer {self.token}"} if token else {}) | (headers or {})
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(
                method, path + (f"?{urlencode(parameters)}" if parameters else ""), headers=sent
            )
            response = connection.getresponse()
            return Answer(response.status, response.read().decode(), response.headers)
        finally:
            connection.close()

    def read(self, view, **parameters):
        def unhurried():
            answer = self.ask(f"/api/{view}", **parameters)
            return '"mount": "slow"' not in answer.text and answer  # as on a busy machine

        answer = wait_for(unhurried, 120)
        assert answer.code == 200, answer.text
        return answer.json

    def act(self, action, **parameters):
        return self.ask(f"/api/actions/{action}", method="POST", **parameters)

    def metric(self, metric, /, **labels):
        """The values of the samples that have these labels."""
        families = text_string_to_metric_families(self.ask("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return [one.value for one in samples if one.name == metric and labels.items() <= one.labels.items()]

    def until(self, condition):
        """As `wait_for`, at a pace that leaves the processor to others."""
        return wait_for(lambda: condition() or time.sleep(0.25), 90, what=condition)


class Panel(PanelClient):
    """Started from `box`, whose `close` ends it."""

    def __init__(self, box, *arguments, env=None, wrapper=()):
        command = [*wrapper, RELIGHT, "panel", "--port", "0", *arguments]
        self.process = box.start(command, env=env, stdout=subprocess.PIPE, text=True)
        with self.process.stdout as output:
            super().__init__(output.readline().strip())


class FarPanel(Panel):
    """Sees the project in `root` through a FUSE mount, each of whose replies takes `delay` ms more."""

    def __init__(self, box, root, *arguments, delay=0, hangs=False):
        need_root()
        need_programs("bindfs", "unshare", "strace")
        slowed = f"-e trace=write,writev -e inject=write,writev:delay_enter={delay * 1000}"
        tracer = f"strace -f -qq --seccomp-bpf -P /dev/fuse -o /dev/null {slowed}" if delay else ""
        mount = f'{tracer} bindfs -f "$0" ~ >/dev/null & until [ -e ~/relight.toml ]; do kill -0 $!; done'
        wrapper = ["unshare", "--mount", "sh", "-ec", f'{mount}; {"kill -STOP $!;" * hangs} exec "$@"', root]
        super().__init__(box, box.home, *arguments, wrapper=wrapper)
        below = psutil.Process(self.process.pid).children(recursive=True)
        #: Suspend it, and the mount hangs.
        (self.file_server,) = (each for each in below if each.name() == "bindfs")
