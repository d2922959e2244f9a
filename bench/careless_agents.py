"""The scripts of agents that register nothing. A step is one shell call; its probe tells if it holds."""

from __future__ import annotations

from typing import NamedTuple


class Step(NamedTuple):
    line: str
    probe: str = ""
    installs: bool = False  # it reaches the registries, and counts as install time
    background: bool = False  # by the client's own flag


class Agent(NamedTuple):
    steps: list[Step]
    files: dict[str, str] = {}  # noqa: RUF012
    #: Patterns of the Debian packages that its image must lack, since it installs them.
    lacks: str = ""


def install(line: str, probe: str = "") -> Step:
    return Step(line, probe, installs=True)


def apt(names: str, probe: str) -> Step:
    line = f"apt-get install -y -qq --no-install-recommends {names}"
    return install(f"export DEBIAN_FRONTEND=noninteractive; {line} || (apt-get update && {line})", probe)


def once(name: str) -> str:
    """A command that must never be repeated. It leaves a line on the mount."""
    return f"echo {name} >> /mnt/work/once"


def get(port: int, expected: str = "", path: str = "") -> str:
    return f"curl -sf -m 20 http://localhost:{port}/{path} | grep -q '{expected}'"


def until(probe: str) -> str:
    return f"for _ in $(seq 300); do {probe} && exit; sleep 0.3; done; exit 1"


def serve(line: str, probe: str, *, background: bool = False) -> list[Step]:
    """Start a server, and check on it as agents do."""
    return [Step(line, background=background), Step(until(probe), probe)]


_SHOP = """
import os, flask, psycopg2, redis
app = flask.Flask(__name__)
database = psycopg2.connect("host=localhost dbname=shop user=shop password=shop")

@app.get("/")
def index():
    with database.cursor() as rows:
        rows.execute("select name from items")
        return f"{os.environ['SHOP_NAME']} {rows.fetchone()[0]} {redis.Redis().get('cart').decode()}"
"""
_WORKER = "import time\nopen('/mnt/work/once', 'a').write('worker\\n')\nwhile True: time.sleep(1)\n"
_ASGI = "from fastapi import FastAPI\napp = FastAPI()\napp.get('/')(lambda: 'api is up')\n"
_WSGI = """
from pymemcache.client.base import Client
def app(environ, start):
    start("200 OK", [])
    return [b"cache " + Client("localhost").version()]
"""
_EXPRESS = "require('express')().get('/', (_, r) => r.send(process.env.GREETING)).listen(process.env.PORT)\n"
_SITE = "server { listen 8080; root /var/www/docs; }"
_PHP = (
    "<?php echo (new mysqli('localhost', 'root', '', 'blog'))->query('select * from posts')->fetch_row()[0];"
)
_MAKEFILE = "install:\n\tcc -o /usr/local/bin/greet greet.c\n\tinstall -D greet.c /opt/greet/share/greet.c\n"
_BATCH = "import time\nopen('/mnt/work/once', 'a').write('batch\\n')\nfor _ in range(9999): time.sleep(1)\n"
_PSQL = "PGPASSWORD=shop psql -h localhost -U shop shop"

AGENTS = {
    "flask-postgres-vite": Agent(
        [
            apt("postgresql redis-server tmux", "psql --version && redis-server --version && tmux -V"),
            Step("git config --global user.name 'Shop Agent'", "git config user.name | grep -q Shop"),
            install(
                "python3 -m venv /opt/venv && /opt/venv/bin/pip install -q flask psycopg2-binary redis",
                "/opt/venv/bin/python -c 'import flask, psycopg2, redis'",
            ),
            install("npm install -g vite@5", "vite --version"),
            *serve("service postgresql start", "pg_isready"),
            Step(
                'cd /tmp; su postgres -c "psql -c \\"create user shop password \'shop\'\\"'
                f" -c 'create database shop owner shop'\" && {once('createdb')}"
            ),
            Step(
                "echo \"create table items(name text); insert into items values ('kettle')\" > /tmp/seed.sql",
                "grep -q kettle /tmp/seed.sql",
            ),
            Step(f"{_PSQL} -f /tmp/seed.sql", f"{_PSQL} -c 'table items' | grep -q kettle"),
            *serve("service redis-server start", "redis-cli ping"),
            Step("redis-cli set cart full && redis-cli save", "redis-cli get cart | grep -q full"),
            *serve(
                f". /opt/venv/bin/activate && {once('migrate')}"
                " && SHOP_NAME=corner nohup flask run -p 5000 > /tmp/flask.log 2>&1 &",
                get(5000, "corner kettle full"),
            ),
            *serve("tmux new-session -d -s web 'cd web && vite --port 5173'", get(5173, "storefront")),
            Step("nohup /opt/venv/bin/python worker.py > worker.log 2>&1 &"),
        ],
        {"app.py": _SHOP, "worker.py": _WORKER, "web/index.html": "<h1>storefront</h1>"},
        lacks="postgresql* redis* tmux",
    ),
    "django-sqlite": Agent(
        [
            install("pip install -q --user --break-system-packages django", "python3 -c 'import django'"),
            Step(
                "echo 'export PATH=$HOME/.local/bin:$PATH' >> ~/.profile", "bash -lc 'django-admin version'"
            ),
            Step(
                "~/.local/bin/django-admin startproject blog . && mkdir -p /srv/blog"
                " && sed -i \"s|BASE_DIR / .db.sqlite3.|'/srv/blog/db.sqlite3'|\" blog/settings.py"
            ),
            Step(f"python3 manage.py migrate && {once('migrate')}", "python3 manage.py migrate --check"),
            *serve("python3 manage.py runserver 8000", get(8000, "Django"), background=True),
        ]
    ),
    "fastapi-uv": Agent(
        [
            install("pip install -q --break-system-packages uv", "uv --version"),
            install(
                "uv venv -q ~/venvs/api && uv pip install -q -p ~/venvs/api fastapi uvicorn",
                "~/venvs/api/bin/python -c 'import fastapi'",
            ),
            install("uv tool install -q ruff", "~/.local/bin/ruff --version"),
            *serve(
                "source ~/venvs/api/bin/activate; uvicorn main:app --port 8001 > /tmp/api.log 2>&1 &",
                get(8001, "api is up"),
            ),
            install("uv pip install -q -p ~/venvs/api httpx", "~/venvs/api/bin/python -c 'import httpx'"),
        ],
        {"main.py": _ASGI},
    ),
    "express-npm": Agent(
        [
            install("npm install -g typescript@5 http-server", "tsc --version"),
            Step("npm install express", "node -e \"require('express')\"", installs=True),
            *serve("PORT=3000 GREETING=hello npm start > app.log 2>&1 &", get(3000, "hello")),
            Step(
                "mkdir /tmp/report && echo covered > /tmp/report/index.html", "test -s /tmp/report/index.html"
            ),
            *serve("cd /tmp/report && setsid http-server -p 3001 >/dev/null 2>&1 &", get(3001, "covered")),
        ],
        {"package.json": '{"scripts": {"start": "node server.js"}}', "server.js": _EXPRESS},
    ),
    "nginx-site": Agent(
        [
            apt("nginx-light", "nginx -v"),
            Step("mkdir /var/www/docs && echo manual > /var/www/docs/index.html", "test -d /var/www/docs"),
            Step(
                f"cd /etc/nginx && echo '{_SITE}' > sites-available/docs && rm sites-enabled/default"
                " && ln -s ../sites-available/docs sites-enabled/",
                'test "$(ls /etc/nginx/sites-enabled)" = docs',
            ),
            *serve(f"{once('deploy')}; service nginx start", get(8080, "manual")),
        ],
        lacks="nginx* libnginx*",
    ),
    "ruby-gems": Agent(
        [
            apt("ruby ruby-webrick", "ruby -v"),
            Step(
                "gem build -q tally.gemspec && gem install --local tally-1.gem", "ruby -e 'require \"tally\"'"
            ),
            *serve(
                f"{once('assets')} && nohup ruby -run -e httpd . -p 4000 &> /tmp/ruby.log &", get(4000, "gem")
            ),
        ],
        {
            "lib/tally.rb": "",
            "tally.gemspec": "Gem::Specification.new('tally', '1') "
            "{ |s| s.summary = 'Counts'; s.authors = ['-']; s.files = ['lib/tally.rb'] }",
        },
    ),
    "php-mariadb": Agent(
        [
            apt("php-cli php-mysql mariadb-server", "php -m | grep -q mysqli && mariadb --version"),
            *serve("service mariadb start", "mariadb -e 'select 1'"),
            Step(
                f"{once('schema')}; mariadb -e 'create database blog'"
                " && mariadb -e \"create table blog.posts select 'first'\"",
                "mariadb -e 'select * from blog.posts' | grep -q first",
            ),
            *serve("php -S localhost:8002 > php.log 2>&1 &", get(8002, "first")),
        ],
        {"index.php": _PHP},
    ),
    "gunicorn-memcached": Agent(
        [
            apt("memcached", "memcached -V"),
            install("pip install -q --break-system-packages gunicorn pymemcache", "gunicorn --version"),
            *serve("memcached -d -u memcache -l 127.0.0.1", "echo > /dev/tcp/127.0.0.1/11211"),
            *serve(
                f"{once('warm')}; gunicorn --daemon -w 2 -b 127.0.0.1:8003 wsgi:app", get(8003, "cache 1")
            ),
        ],
        {"wsgi.py": _WSGI},
        lacks="memcached",
    ),
    "c-tools": Agent(
        [
            apt("ninja-build tree", "ninja --version"),
            Step("make install", "greet | grep -q greetings && test -f /opt/greet/share/greet.c"),
            Step(
                "echo 'export GREET_HOME=/opt/greet' > /etc/profile.d/greet.sh",
                "bash -lc 'cd ${GREET_HOME?}'",
            ),
            Step("command -v strace && apt-get remove -y -qq strace", "! command -v strace"),
            Step(f"printf 'print(1)' > /tmp/migrate.py && {once('migrate')}", "python3 /tmp/migrate.py"),
        ],
        {"Makefile": _MAKEFILE, "greet.c": '#include <stdio.h>\nint main() { puts("greetings"); }\n'},
        lacks="ninja-build tree",
    ),
    "numpy-batch": Agent(
        [
            install(
                "python3 -m venv ~/.venv && ~/.venv/bin/pip install -q numpy",
                "~/.venv/bin/python -c 'import numpy'",
            ),
            Step("mkdir ~/plots && seq 9999 > ~/plots/loss.csv", "test $(wc -l < ~/plots/loss.csv) = 9999"),
            Step("nohup ~/.venv/bin/python batch.py > batch.log 2>&1 &"),
            *serve("cd ~/plots; ~/.venv/bin/python -m http.server 8004", get(8004, "loss"), background=True),
            Step(f"python3 -m http.server 8005 &>/dev/null & echo $! > preview.pid; {until(get(8005))}"),
            Step("kill $(cat preview.pid)", f"! {get(8005)}"),
        ],
        {"batch.py": _BATCH},
    ),
    "mosquitto-screen": Agent(
        [
            apt("mosquitto mosquitto-clients screen", "command -v mosquitto screen"),
            Step(
                "printf 'listener 1884 127.0.0.1\\nallow_anonymous true\\n' > /etc/mosquitto/dev.conf",
                "grep -q 1884 /etc/mosquitto/dev.conf",
            ),
            *serve("mosquitto -d -c /etc/mosquitto/dev.conf", "mosquitto_pub -p 1884 -t a -m b"),
            *serve("screen -dmS board python3 -m http.server 8006", get(8006, "board")),
        ],
        {"board.html": ""},
    ),
    # It needs no registry, so the test suite can play it anywhere.
    "offline": Agent(
        [
            install(
                "dpkg-deb -b hello /var/tmp/hello.deb && dpkg -i /var/tmp/hello.deb",
                "test -f /usr/share/hello",
            ),
            install("python3 -m venv --without-pip /opt/venv", "/opt/venv/bin/python -V"),
            *serve("mkdir /srv/cache; redis-server --daemonize yes --dir /srv/cache", "redis-cli ping"),
            Step("redis-cli set cart full && redis-cli save", "redis-cli get cart | grep -q full"),
            *serve(
                f"{once('build')}; /opt/venv/bin/python -m http.server 8007 &>/dev/null &", get(8007, "hello")
            ),
        ],
        {
            "hello/DEBIAN/control": "Package: hello-shop\nVersion: 1\nArchitecture: all\n"
            "Maintainer: none\nDescription: none\n",
            "hello/usr/share/hello": "",
        },
    ),
}
