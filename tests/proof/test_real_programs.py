"""Real programs: started by hand, adopted, run, crashed, restarted with the sandbox, and stopped."""

import glob
import re
import subprocess
import sys
from dataclasses import dataclass

import psutil
import pytest
from filelock import FileLock

from support import REPO, command_line, is_running, need_programs, need_root, unavailable, wait_for
from support.sandbox import Sandbox

TOOLS = REPO / ".cache/programs"
PACKAGES = {
    "pip": ["celery==5.7.0", "redis==8.2.1", "gunicorn==27.0.1", "packaging"],
    "npm": ["esbuild@0.28.2", "vite@8.4.6"],
}
POSTGRES = max(glob.glob("/usr/lib/postgresql/*/bin"), default="")
PATH = f"{TOOLS}/pip/bin:{TOOLS}/npm/node_modules/.bin:{POSTGRES}:/usr/sbin:/sbin"
# Whatever a system service writes stays in the sandbox or on its mount.
SYSTEM = """for each in /run /dev/shm /var/log /var/lib/nginx /var/lib/redis; do
  [ ! -d $each ] || mount -t tmpfs tmpfs $each
done
mkdir /var/log/nginx /var/log/postgresql /run/postgresql
chown postgres /run/postgresql /var/log/postgresql || :
for each in /etc/postgresql /var/lib/postgresql; do
  [ ! -d $each ] || { mkdir -p /mnt/system$each; mount --bind /mnt/system$each $each; }
done
"""
FILES = {
    "n.conf": "pid /mnt/n.pid; error_log /dev/stderr; events {}\n"
    'http { access_log /dev/stdout; server { listen 8000; return 200 "from nginx"; } }\n',
    "shop.py": """import os, sys
def whereabouts():
    return f"{os.getcwd()} {sys.argv} {os.getuid()} {os.nice(0)} {os.environ['SHOP']}"
def web(_, respond):
    respond("200 OK", [])
    return [whereabouts().encode()]
""",
    "tasks.py": """import pathlib, time, celery, shop
app = celery.Celery("tasks", broker="redis://127.0.0.1:6390")
@app.task
def long():
    pathlib.Path("begun").touch()
    time.sleep(2)
    pathlib.Path("finished").touch()
@celery.signals.worker_ready.connect
def ready(**_):
    pathlib.Path("/tmp/ready").write_text(f"{__import__('os').getpid()} {shop.whereabouts()}")
""",
    "index.html": "<p>from vite</p>",
}
GET = "python3 -ISc 'import urllib.request as u; print(u.urlopen(\"http://127.0.0.1:8000\").read())'"
SQL = "psql -U postgres -h 127.0.0.1 -p 5432 -Atc 'SHOW data_directory'"


@dataclass
class Program:
    command: str
    processes: str  #: A pattern for the command lines of all its processes.
    ask: str  #: Shell that succeeds only while it serves, and prints what must be as by hand.
    answer: str
    needs: str
    keys: str = ""
    prepare: str = ":"
    beside: str = ":"  #: Shell that the platform runs in every life.
    clean_stop: str = ":"  #: Shell that succeeds only if it had the time to tidy up.
    can_be_adopted: bool = True


PROGRAMS = {
    "service-postgresql": Program(
        "service postgresql start",
        r"\S*postgres[: ]",
        SQL,
        "/var/lib/postgresql/",
        "postgresql",
        keys='daemon = true\nstop = "service postgresql stop"',
        prepare=f"pg_createcluster -p 5432 $(basename $(dirname {POSTGRES})) main -- -N -A trust",
        clean_stop="pg_controldata /var/lib/postgresql/*/main | grep 'state: *shut down'",
    ),
    "pg_ctl": Program(
        "setpriv --reuid postgres --regid postgres --clear-groups pg_ctl -D data start",
        r"\S*postgres[: ]",
        SQL,
        "/mnt/data",
        "postgresql",
        keys='pid_file = "data/postmaster.pid"\nstop_signal = "INT"\nstop_group = false',
        prepare=f"install -d -o postgres data; su postgres -c '{POSTGRES}/initdb -N -A trust data'",
        clean_stop="pg_controldata data | grep 'state: *shut down'",
    ),
    "redis": Program(
        "redis-server --port 7001 --daemonize yes",
        "redis-server",
        "redis-cli -p 7001 config get dir",
        "/mnt",
        "redis-server",
        keys="daemon = true",
        clean_stop="test -s dump.rdb -a ! -e /run/redis.pid",
        can_be_adopted=False,
    ),
    "nginx": Program(
        "nginx -c /mnt/n.conf",
        "nginx: ",
        GET,
        "from nginx",
        "nginx",
        keys="daemon = true",
        clean_stop="test ! -e n.pid",
    ),
    "gunicorn": Program(
        "gunicorn -w 2 --access-logfile /dev/stdout -p /tmp/g.pid shop:web",
        r"\S+ \S+/gunicorn ",
        GET,
        "/mnt ['",
        "pip",
        clean_stop="test ! -e /tmp/g.pid",
    ),
    "celery": Program(
        "celery -A tasks worker -c 2 --without-mingle --without-gossip",
        r"\S+ \S+/celery ",
        "read -r pid said </tmp/ready; kill -0 $pid && echo $said",
        "/mnt ['",
        "pip",
        keys="stop_group = false",
        beside="redis-server --port 6390 --save '' --daemonize yes >/dev/null",
    ),
    "vite": Program("vite --host 127.0.0.1 --port 8000", r"\S*node \S+/vite ", GET, "from vite", "npm"),
    "esbuild": Program(
        "esbuild in.js --outfile=out.js --watch",
        r"\S*esbuild ",
        'echo "f($$)" >in.js; for _ in $(seq 30); do grep -q "f($$)" out.js && exec echo built; sleep .1'
        "; done; false",
        "built",
        "npm",
        prepare="touch in.js",
    ),
    "tmux": Program(
        "tmux new -d -s work sleep 1000",
        "tmux new|sleep 1000",
        "tmux list-panes -a -F '#{session_name} #{pane_current_path} #{pane_current_command}' | grep sleep",
        "work /mnt sleep",
        "tmux",
        keys="daemon = true",
    ),
}
SLOW = ("celery", "vite", "pg_ctl")


def provide(need):
    if need == "postgresql":
        return POSTGRES or unavailable("needs Debian's postgresql")
    if need not in PACKAGES:
        return need_programs(need)
    folder, wanted = TOOLS / need, " ".join(PACKAGES[need])
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(TOOLS / f"{need}.lock"):
        if (folder / "installed").exists() and (folder / "installed").read_text() == wanted:
            return None
        if need == "npm":
            need_programs("node", "npm")
            installer = ["npm", "install", "--no-audit", "--prefix", folder]
        else:
            subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
            installer = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "-q"]
        subprocess.run([*installer, *PACKAGES[need]], check=True)
        return (folder / "installed").write_text(wanted)


class Life(Sandbox):
    def __init__(self, box, program):
        super().__init__(box, boot_id="same", installed=True, setup=SYSTEM + program.beside)
        self.program = program
        self.env |= {"PATH": f"{self.env['PATH']}:{PATH}", "SHOP": "open"}

    def sh(self, line, **options):
        return self.run(["sh", "-c", line], **options)

    def answer(self):
        def asked():
            result = self.sh(f"exec 2>/dev/null; {self.program.ask}", code=None)
            return not result.returncode and result.stdout

        return wait_for(asked, 60, what="its answer")

    def tree(self):
        """The program's processes, as the kernel shows them."""
        return [
            process
            for process in self.init.children(recursive=True)
            if (words := command_line(process)) and re.match(self.program.processes, " ".join(words))
        ]

    def main(self):
        """The one process at the top. Two of them are a duplicate."""
        tree = {process.pid: process for process in self.tree()}
        [top] = [each for each in tree.values() if is_running(each.pid) and _parent(each) not in (0, *tree)]
        return top


def _parent(process):
    try:
        return process.ppid()
    except psutil.NoSuchProcess:
        return 0


def pid_inside(process):
    with open(f"/proc/{process.pid}/status") as status:
        return int(re.search(r"NSpid:.*\s(\d+)\n", status.read())[1])


def set_up(box, program):
    need_root()
    provide(program.needs)
    if "redis" in program.beside:
        provide("redis-server")
    box.root.chmod(0o755)
    for name, text in FILES.items():
        box.write(name, text)


def declare(box, program):
    box.write("relight.toml", f'[service.it]\ncommand = "{program.command}"\n{program.keys}\n')


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * (n in SLOW)) for n in PROGRAMS])
def test_it_behaves_as_by_hand_through_a_crash_a_restart_and_a_stop(box, name):
    program = PROGRAMS[name]
    set_up(box, program)
    box.write("relight.toml", "")
    with Life(box, program) as life:
        life.sh(program.prepare)
        # As at a terminal, its input stays open.
        life.sh(f"mkfifo /tmp/keys; {program.command} <>/tmp/keys >/tmp/by-hand 2>&1 &")
        by_hand = life.answer()
        assert program.answer in by_hand

        first = life.main()
        adopted = life("adopt", pid_inside(first), "hand", code=0 if program.can_be_adopted else None)
        if program.can_be_adopted:
            life("restart", "hand")
            assert life.answer() == by_hand and not is_running(first.pid)
            life("rm", "hand")
        else:
            assert adopted.returncode and "command" in adopted.stderr and not box.read("relight.toml")
            first.terminate()
        wait_for(lambda: not life.tree())

        declare(box, program)
        life("up")
        assert life.answer() == by_hand
        crashed, main = life.tree(), life.main()
        wait_for(lambda: life.json("status")["services"]["it"]["pid"] == pid_inside(main))
        main.kill()
        wait_for(lambda: not any(is_running(process.pid) for process in crashed))
        assert life.answer() == by_hand

        main = life.main()
        life.sh(f"kill -9 {life.json('status')['supervisor']['pid']}")
        wait_for(lambda: life.json("status")["supervisor"]["state"] == "orphan")
        assert life.answer() == by_hand
        life("up")
        shown = life.json("status")["services"]["it"]
        assert (shown["state"], shown["restarts"], life.main()) == ("running", 1, main)

    with Life(box, program) as life:
        assert life.json("boot")["restarted"]
        assert life.answer() == by_hand and life.main()
        life("down")
        assert not life.tree() and "did not stop in time" not in life("events").stdout
        life.sh(program.clean_stop)


@pytest.mark.slow
def test_celery_finishes_its_task_when_it_is_stopped(box):
    program = PROGRAMS["celery"]
    set_up(box, program)
    declare(box, program)
    with Life(box, program) as life:
        life("up")
        life.answer()
        life.sh("celery -A tasks call tasks.long")
        wait_for((box.root / "begun").exists)
        life("down")
        assert (box.root / "finished").exists() and not life.tree()
