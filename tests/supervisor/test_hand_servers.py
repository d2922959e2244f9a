"""Servers that an agent started by hand, through real hooks, in a sandbox whose restart wipes its disk."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from support import need_programs, overlay, unavailable, wait_for
from support.played import RELIGHT, Stage

APP = """
import http.server, json, os, sys
class Answer(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.end_headers()
        self.wfile.write(json.dumps({"cwd": os.getcwd(), "prefix": sys.prefix, **os.environ}).encode())
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Answer).serve_forever()
"""
ASK = """
import sys, urllib.request
print(urllib.request.urlopen(f"http://127.0.0.1:{sys.argv[1]}", timeout=20).read().decode())
"""
NGINX = """pid /run/shop-nginx.pid; error_log /dev/null; events {}
http { access_log off; server { listen 127.0.0.1:8010; return 200 '{}'; } }
"""


class Servers(Stage):
    def __init__(self, folder):
        for name, text in {"app.py": APP, "ask.py": ASK, "nginx.conf": NGINX}.items():
            (folder / name).write_text(text)
        super().__init__(folder)

    def ask(self, port):
        answer = self.life.sh(f"python3 ask.py {port}", code=None)
        return None if answer.returncode else json.loads(answer.stdout)

    def await_kept(self, count):
        wait_for(lambda: sum(one["returns"] for one in self.status()["unmanaged"]) == count)

    def count(self, pattern):
        return int(self.life.sh(f"pgrep -cf '^{pattern}'", code=None).stdout)


@pytest.fixture
def stage(tmp_path):
    if not overlay.is_possible():
        unavailable("needs root and overlayfs")
    with closing(Servers(tmp_path)) as made:
        yield made


def test_each_way_of_starting_a_server_returns_without_the_rest_of_its_line(stage):
    need_programs("redis-server", "nginx", "tmux", "npm")
    (stage.folder / "web").mkdir()
    (stage.folder / "web/package.json").write_text('{"scripts": {"dev": "python3 ../app.py"}}')
    (stage.folder / "start.sh").write_text("echo script >> once\nexport FROM=script\npython3 app.py 8004\n")
    (stage.folder / ".env").write_text("SHOP_TOKEN=from-the-file-81\n")
    agent = stage.restart()
    agent.must(f"{RELIGHT} keep")
    agent.must(
        "python3 -m venv --without-pip .venv && . .venv/bin/activate && echo line >> once && set -a"
        " && . ./.env"
        " && API_KEY=inline-secret-42 COLOUR='sea green' nohup python app.py 8001 > app.log 2>&1 &"
    )
    agent.must("cd /usr/share && python3 /mnt/work/app.py 8002", background=True)
    agent.must("cd web; npm run dev -- 8003 >/dev/null 2>&1 &")
    agent.must("nohup sh start.sh >/dev/null 2>&1 &")
    agent.must("tmux new-session -d -s shop 'echo tmux >> once; python3 app.py 8005'")
    agent.must("P=6400; echo redis >> once; redis-server --port $P --daemonize yes --save ''")
    agent.must("nginx -t -c $PWD/nginx.conf && nginx -c $PWD/nginx.conf")
    agent.must("python3 app.py 8006 >/dev/null 2>&1 &")
    stage.await_kept(8)
    agent.must("pkill -f 'app.py 800[6]'; sleep 0.2")
    stage.await_kept(7)

    for _ in range(2):
        agent = stage.restart()
        context = stage.await_restored()
        first = stage.ask(8001)
        assert (first["COLOUR"], first["prefix"]) == ("sea green", "/mnt/work/.venv")
        assert first["SHOP_TOKEN"] == "from-the-file-81" and "now runs without API_KEY" in context
        assert stage.ask(8002)["cwd"] == "/usr/share" and stage.ask(8003)["cwd"] == "/mnt/work/web"
        assert stage.ask(8004)["FROM"] == "script" and stage.ask(8005) and stage.ask(8010) == {}
        assert agent.must("redis-cli -p 6400 ping") == "PONG\n" and stage.ask(8006) is None
        assert "`redis-server --port 6400 --daemonize yes --save ''` (port 6400)" in context
        assert "`npm run dev -- 8003`" in context and "GET /" in agent.must("tmux capture-pane -pt shop")
    assert sorted((stage.folder / "once").read_text().split()) == ["line", "redis", "script", "tmux"]
    assert (stage.folder / "app.log").read_text().count("GET /") == 2
    assert not stage.life.sh("grep -rlE 'inline-secret-42|from-the-file-81' .relight /tmp", code=None).stdout

    agent.run("python app.py 8001")
    assert "Do not start a second one" in agent.heard
    agent.must("pkill -f '^python app.py 8001'; tmux kill-session -t shop; sleep 0.2")
    stage.await_kept(5)
    stage.restart()
    stage.await_restored()
    assert stage.ask(8001) is None and stage.ask(8005) is None and stage.ask(8002)


def test_a_server_returns_without_the_steps_of_make_or_npm(stage):
    need_programs("make", "npm", "redis-server")
    scripts = {
        "predev": "echo pre >> once",
        "dev": "python3 app.py",
        "start": "sh -c 'echo start >> once' && $RUN",
    }
    (stage.folder / "package.json").write_text(json.dumps({"scripts": scripts}))
    (stage.folder / "Makefile").write_text(
        "PY = python3\nrun: seed\n\t$(PY) app.py 8003\nseed:\n\techo seed >> once; sleep 1.5\n"
        "cache:\n\techo cache >> once\n\t@redis-server --port 6400 --save ''\n"
    )
    (stage.folder / ".env").write_text("SHOP_TOKEN=from-the-file-81\n")
    agent = stage.restart()
    agent.must(f"{RELIGHT} keep")
    agent.must("npm run dev -- 8001 >/dev/null 2>&1 & RUN='python3 app.py 8002' npm start >/dev/null 2>&1 &")
    agent.must("set -a; . ./.env; make run; :", background=True)
    agent.must("nohup make cache >/dev/null 2>&1 &")
    stage.await_kept(4)
    agent = stage.restart()
    stage.await_restored()
    assert stage.ask(8001) and stage.ask(8002) and stage.ask(8003)["SHOP_TOKEN"] == "from-the-file-81"
    assert agent.must("redis-cli -p 6400 ping") == "PONG\n"
    assert sorted((stage.folder / "once").read_text().split()) == ["cache", "pre", "seed", "start"]
    again = {"command": "npm run dev -- 8001"}
    assert "Do not start a second one" in agent.hook("PreToolUse", tool_name="Bash", tool_input=again)


def test_a_batch_job_with_a_port_on_the_side_is_no_server(stage):
    if not Path("/proc/self/io").exists():
        unavailable("needs the kernel's counts of writes")
    (stage.folder / "batch.py").write_text(
        "import threading, time\nthreading.Thread(target=__import__, args=['app']).start()\n"
        "while True: print('sent', flush=True); time.sleep(0.05)"
    )
    agent = stage.restart()
    agent.must("python3 batch.py 8001 >/dev/null 2>&1 & python3 app.py 8002 >/dev/null 2>&1 &")
    wait_for(lambda: stage.ask(8001) and stage.ask(8002))
    wait_for(lambda: "(port 8001) would be offered" in agent.must(f"{RELIGHT} keep"), 120)
    stage.await_kept(1)


def test_workers_are_offered_and_strangers_are_left_alone(stage):
    (stage.folder / "worker.py").write_text(
        "import os, time\nprint(os.environ['QUEUE'], flush=True)\ntime.sleep(999)"
    )
    (stage.folder / "crunch.py").write_text(
        "import socket\ns = socket.create_server(('', 8020))\nwhile 1: pass"
    )
    client = "import subprocess as s\ns.Popen('python3 app.py 8021; :', shell=True, stdin=s.PIPE).wait()"
    (stage.folder / "claude").write_text(client)
    (stage.folder / "other").mkdir()
    (stage.folder / "other/relight.toml").touch()
    agent = stage.restart()
    agent.must(f"{RELIGHT} keep")
    stage.life.sh("python3 claude >/dev/null 2>&1 &")
    agent.must("cd other && python3 ../app.py 8022 >/dev/null 2>&1 &")
    agent.must(
        "QUEUE=mail nohup python3 worker.py >> mail.log 2>&1 & nice python3 crunch.py >/dev/null 2>&1 &"
    )
    agent.must("python3 app.py 8023 >/dev/null 2>&1 & python3 app.py 8024 >/dev/null 2>&1 &")
    wait_for(lambda: all(map(stage.ask, (8021, 8022, 8023, 8024))) and len(stage.status()["unmanaged"]) == 4)
    agent.must(f"{RELIGHT} keep")
    stage.await_kept(2)

    platform = "python3 app.py 8024 >/dev/null 2>&1 & until python3 ask.py 8024; do sleep 0.1; done; sleep 1"
    agent = stage.restart(before=platform)
    context = stage.await_restored()
    assert stage.ask(8023) and stage.count("python3 (app|worker|crunch)") == 2
    assert "8021" not in context and "8022" not in context and "already listens on port 8024" in context
    assert [one["command"][-1] for one in stage.status()["unmanaged"]] == ["8023"]
    assert re.search(r"run crunch .* --job -- python3 crunch.py`", context)
    agent.must(re.search(r"`([^`]*worker.py)`", context)[1])
    wait_for(lambda: "mail" in agent.must(f"{RELIGHT} logs worker"))
    assert "worker.py" not in agent.must(f"{RELIGHT} boot")


def test_a_server_whose_data_was_lost_is_not_started(stage):
    need_programs("redis-server", "service")
    agent = stage.restart()
    agent.must(f"{RELIGHT} keep")
    agent.must("service redis-server start && until redis-cli set a 1; do sleep 0.1; done && redis-cli save")
    assert agent.hints_about_data() == [f"{RELIGHT} keep /var/lib/redis"]
    agent.must(f"{RELIGHT} keep")
    assert agent.heard.count("which a restart would wipe") == 1
    stage.restart()
    context = stage.await_restored()
    assert "`service redis-server start` (port 6379) was not started again, because its data" in context
    assert stage.count("/usr/bin/redis-server") == 0
    wait_for(lambda: stage.status()["keep"]["state"] == "failed")
    assert "its data in /var/lib/redis was lost" in stage.life.sh(f"{RELIGHT} keep").stderr
    wait_for(lambda: stage.status()["keep"]["state"] == "current")


def test_without_keep_the_lost_are_named_and_nothing_starts(stage):
    need_programs("redis-server")
    agent = stage.restart()
    agent.must("cd /usr/share && PORT=1 python3 /mnt/work/app.py 8001 >/dev/null 2>&1 &")
    agent.must("redis-server --port 6400 --save '' >/dev/null &")
    wait_for(lambda: stage.ask(8001))
    agent.hook("Stop")
    agent = stage.restart()
    assert stage.count("(python3|redis)") == 0
    offers = re.findall(r"To start it again: `([^`]*)`", agent.heard)
    assert len(offers) == 2, agent.heard
    for offer in offers:
        agent.must(offer)
    assert wait_for(lambda: stage.ask(8001))["PORT"] == "1" and wait_for(
        lambda: agent.run("redis-cli -p 6400 ping")[1] == "PONG\n"
    )


def test_relights_own_commands_are_not_noted(stage):
    agent = stage.restart()
    agent.must(f"{RELIGHT} run nap -- sleep 999")
    agent.must(f"nohup {RELIGHT} logs -f nap >/dev/null 2>&1 &")
    agent.must("python3 app.py 8001 >/dev/null 2>&1 &")
    wait_for(lambda: stage.ask(8001))
    agent.must(f"{RELIGHT} keep")
    assert stage.count(".*runtime.* logs -f nap") == 1
    servers = json.loads(agent.must(f"{RELIGHT} keep --list --json"))["servers"]
    assert [server["name"] for server in servers] == ["app"]


def test_a_drill_does_not_forget_them(stage):
    agent = stage.restart()
    agent.must("python3 app.py 8001 >/dev/null 2>&1 &")
    wait_for(lambda: stage.ask(8001))
    agent.must(f"{RELIGHT} keep; {RELIGHT} drill --yes; {RELIGHT} keep")
    assert "died" not in agent.heard and "was not started" not in agent.heard
    stage.restart()
    stage.await_restored()
    assert stage.ask(8001)


LOOP = """
import os, subprocess, sys, time
# An MCP server and a helper, which the loop starts at every try.
subprocess.Popen(["nohup", "python3", "app.py", "8002"], stdin=subprocess.PIPE)
subprocess.Popen(["python3", "app.py", "8003"])
if sys.argv[1:]:
    answer = subprocess.run(["python3", "ask.py", "8001"], capture_output=True)
    with open("notes", "a") as notes:
        print(os.environ["RELIGHT_RESUME_NOTE"], f"asked: {answer.returncode}", file=notes)
else:
    os.system("nohup python3 app.py 8001 >/dev/null 2>&1 &")
print('at work', flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize("keeps", [True, False])
def test_an_agents_server_is_back_once_before_it_resumes_or_is_named_as_lost(stage, keeps):
    (stage.folder / "loop.py").write_text(LOOP)
    (notes := stage.folder / "notes").touch()
    agent = stage.restart()
    agent.must(f"{RELIGHT} keep" if keeps else "true")
    stage.life.sh(f"{RELIGHT} run night --agent --resume 'python3 loop.py on' -- python3 loop.py")
    wait_for(lambda: all(map(stage.ask, (8001, 8002, 8003))))
    wait_for(lambda: "8001" in "".join(map(Path.read_text, stage.folder.glob(".relight/**/unmanaged.json"))))
    stage.await_kept(keeps)
    assert [one["command"][-1] for one in stage.status()["unmanaged"]] == ["8001"]
    stage.restart()
    stage.life.sh(f"{RELIGHT} boot")
    note = wait_for(notes.read_text, 60)
    assert "app.py 8002" not in note and "app.py 8003" not in note
    if not keeps:
        assert "port 8001 that was started by hand died" in note and "asked: 1" in note
        return
    assert "do not start them twice: `python3 app.py 8001`" in note and "asked: 0" in note
    stage.life.sh("kill $(pgrep -f '^python3 loop.py')")
    wait_for(lambda: notes.read_text().count("asked: 0") == 2, 60)
    assert stage.count("python3 app.py 8001") == 1


def test_the_list_is_not_current_while_a_server_that_it_shows_is_not_on_the_mount(stage):
    def listed():
        report = json.loads(stage.life.sh(f"{RELIGHT} keep --list --json").stdout)
        return report["state"], [server["fate"] for server in report["servers"]]

    stage.restart().must(f"{RELIGHT} keep")
    # While another holds this lock, no look is written down.
    lock = "/tmp/relight-0/*/*.by_hand.lock"
    holder = stage.life.sh(f"flock -o {lock} sh -c 'touch held; sleep 600' >/dev/null 2>&1 & echo $!")
    wait_for((stage.folder / "held").exists)
    stage.life.sh("nohup python3 app.py 8001 >/dev/null 2>&1 &")
    assert wait_for(lambda: (now := listed())[1].count("returns") and now)[0] == "saving"
    stage.life.sh(f"kill {holder.stdout}")
    wait_for(lambda: listed()[0] == "current")
    stage.restart()
    stage.await_restored()
    assert stage.ask(8001)
