"""The shipped rules, under a real Prometheus."""

import json
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import yaml

from support import REPO, Box, free_port, need_programs, wait_for
from support.panel import Panel
from support.sandbox import Sandbox

EXAMPLE = REPO / "examples/prometheus"


def test_each_rule_fires_when_it_should(box):
    need_programs("promtool")
    box.run(["promtool", "check", "config", EXAMPLE / "prometheus.yml"])
    box.run(["promtool", "test", "rules", Path(__file__).with_name("alerts_test.yml")])


def test_the_metrics_are_well_formed_and_are_those_that_the_rules_use(box):
    need_programs("promtool")
    box.write("relight.toml", '[service.web]\ncommand = "sleep 600"\n')
    box("up")
    metrics = Panel(box).ask("/metrics").text
    box.run(["promtool", "check", "metrics"], stdin=metrics)
    exported = set(re.findall(r"(?m)^# TYPE (relight_\w+)", metrics))
    assert set(re.findall(r"relight_\w+", (EXAMPLE / "alerts.yml").read_text())) <= exported
    assert exported == set(re.findall(r"`(relight_\w+)`", (REPO / "docs/deployment.md").read_text()))


def start_prometheus(box, target):
    """The example's own files, with another port and a quicker scrape. Returns a function that queries it."""
    config = yaml.safe_load((EXAMPLE / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "2s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(EXAMPLE / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"][0]["targets"] = [target]
    address = f"127.0.0.1:{free_port()}"
    options = [f"--config.file={box.write('prometheus.yml', yaml.safe_dump(config))}"]
    options += [f"--web.listen-address={address}", f"--storage.tsdb.path={box.home}"]
    box.start(["prometheus", *options], stderr=subprocess.DEVNULL)

    def query(expression):
        url = f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
        try:
            with build_opener(ProxyHandler({})).open(url) as response:
                return [series["metric"] for series in json.load(response)["data"]["result"]]
        except OSError:
            return None

    return query


def test_of_three_projects_the_orphaned_one_fires_until_it_is_resumed(box, tmp_path):
    need_programs("prometheus")
    with ExitStack() as stack:
        projects, lives = {}, {}
        for name in ("shop", "blog", "wiki"):
            (tmp_path / name).mkdir()
            projects[name] = project = Box(tmp_path / name)
            stack.callback(project.close)
            project.write(
                "relight.toml", f'[project]\nname = "{name}"\n[service.web]\ncommand = "sleep 600"\n'
            )
            lives[name] = stack.enter_context(Sandbox(project, installed=True, boot_id="same"))
            lives[name]("up")
        panel = Panel(box, *(project.root for project in projects.values()))
        query = start_prometheus(box, f"127.0.0.1:{panel.port}")
        wait_for(lambda: len(query("relight_healthy == 1") or []) == 3, timeout=60)
        assert query("ALERTS") == []

        lives["blog"].kill()
        firing = wait_for(lambda: query('ALERTS{alertstate="firing"}'), timeout=90)
        assert [(alert["alertname"], alert["project"]) for alert in firing] == [("RelightOrphaned", "blog")]

        stack.enter_context(Sandbox(projects["blog"]))("ensure")
        wait_for(lambda: query("ALERTS") == [])
        assert [series["project"] for series in query("relight_life_number == 2")] == ["blog"]
