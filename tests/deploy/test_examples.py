"""The commands inside examples/deploy/, run as a container runs them: as PID 1 of a namespace."""

import json
import re
import signal
import subprocess

import psutil
import pytest
import yaml

from support import BARE_PATH, REPO, free_port, need_programs, need_root, wait_for
from support.panel import PanelClient

EXAMPLES = REPO / "examples/deploy"
SERVICE = (
    """[service.web]\ncommand = "trap 'echo bye >> stopped; exit' TERM; touch began; sleep 600 & wait"\n"""
)


class Container:
    def __init__(self, box, command=("sh", EXAMPLES / "start.sh"), **env):
        need_root()
        need_programs("unshare", "nsenter")
        self.box, self.env = box, {"RELIGHT_PROJECT": str(box.root)} | env
        namespaces = ["unshare", "--pid", "--mount", "--fork", "--kill-child", "--mount-proc"]
        self.outer = box.start([*namespaces, *command], env=self.env, cwd="/", stdout=subprocess.DEVNULL)
        self.init = wait_for(psutil.Process(self.outer.pid).children)[0]

    def run(self, *command, code=0):
        enter = ["nsenter", "--target", self.init.pid, "--pid", "--mount"]
        return self.box.run([*enter, *command], env=self.env, code=code)

    def status(self):
        return json.loads(
            self.run("sh", self.box.project.launcher, "status", "--json", code=None).stdout or "{}"
        )

    def wait_until_up(self):
        wait_for(lambda: self.status().get("supervisor", {}).get("state") == "alive", timeout=60)
        wait_for(lambda: all(unit["state"] == "running" for unit in self.status()["services"].values()))

    def stop(self):
        self.init.terminate()
        return self.outer.wait(60)


@pytest.fixture
def pod():
    documents = yaml.safe_load_all((EXAMPLES / "kubernetes.yaml").read_text())
    (stateful_set,) = (document for document in documents if document["kind"] == "StatefulSet")
    return {
        container["name"]: container for container in stateful_set["spec"]["template"]["spec"]["containers"]
    }


def test_the_start_script_sets_up_an_empty_volume_and_resumes_it_with_nothing_installed(box):
    first = Container(box)
    first.wait_until_up()
    assert first.status()["supervisor"]["pid"] == 1
    first.run("relight", "run", "web", "--", "sleep", "600")
    assert first.stop() == 0
    box.write("relight.toml", "broken [")
    second = Container(box, PATH=BARE_PATH)
    second.wait_until_up()
    status = second.status()
    assert (status["life"]["number"], list(status["services"])) == (2, ["web"])


def test_as_pid_1_it_applies_a_fresh_clone_reaps_orphans_and_stops_in_good_order(box):
    box.write("relight.toml", SERVICE)
    container = Container(box)
    wait_for(lambda: (box.root / "began").exists(), timeout=60)
    orphan = container.run("sh", "-c", "sleep 0.1 >/dev/null 2>&1 & echo $!").stdout.strip()
    wait_for(lambda: container.run("test", "-e", f"/proc/{orphan}", code=None).returncode)
    assert container.stop() == 0
    assert box.read("stopped") == "bye\n"


def test_the_kubernetes_probes_tell_a_failed_service_from_a_frozen_supervisor(box, pod):
    box.write("relight.toml", SERVICE)
    container = Container(box)
    container.wait_until_up()

    def probes():
        commands = (pod["agent"][f"{kind}Probe"]["exec"]["command"] for kind in ("liveness", "readiness"))
        return [container.run(*command, code=None).returncode for command in commands]

    assert probes() == [0, 0]
    container.run("relight", "run", "bad", "--", "false", code=None)
    wait_for(lambda: probes() == [0, 1])
    container.init.send_signal(signal.SIGSTOP)
    wait_for(lambda: probes() == [1, 1])


def test_the_kubernetes_sidecar_reports_the_agents_death_from_a_read_only_volume(box, pod):
    port, token = free_port(), "0123456789abcdef"
    box.write("relight.toml", SERVICE)
    agent = Container(box)
    agent.wait_until_up()
    *shell, script = pod["panel"]["command"]
    read_only = 'mount --bind -o ro "$RELIGHT_PROJECT" "$RELIGHT_PROJECT"; '
    Container(box, [*shell, f"{read_only}{script} --port {port}"], RELIGHT_PANEL_TOKEN=token)
    panel = PanelClient(f"http://127.0.0.1:{port}/?token={token}")

    def health():
        try:
            return panel.ask("/healthz").json["projects"]["project"]["supervisor"]
        except ConnectionError:
            return None

    assert wait_for(health) == "alive"
    agent.init.kill()
    wait_for(lambda: health() == "orphan")


def test_the_examples_agree_on_the_image_the_user_and_the_volume(pod):
    dockerfile = (EXAMPLES / "Dockerfile").read_text()
    devcontainer = json.loads((EXAMPLES / "devcontainer.json").read_text())
    volume = re.search(r"(?m)^VOLUME (\S+)", dockerfile)[1]
    assert f"-t {devcontainer['image']} " in dockerfile
    assert f"--uid 1000 {devcontainer['containerUser']} " in dockerfile
    assert devcontainer["workspaceFolder"] == volume
    for container in pod.values():
        assert (container["image"], container["volumeMounts"][0]["mountPath"]) == (
            devcontainer["image"],
            volume,
        )
