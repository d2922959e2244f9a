"""What the agent is told is what happened, and the commands that it is offered work."""

import re

from support import need_programs, wait_for
from support.played import RELIGHT

QUEUE = """
import os, socket, sys
held = [open(os.path.join(sys.argv[1], name), "ab", 0) for name in ("lock", "binlog.1")]
held[1].write(b"job")
listener = socket.create_server(("127.0.0.1", 8020))
while True: listener.accept()
"""
AWAIT_PORT = "until (: > /dev/tcp/127.0.0.1/8020) 2>/dev/null; do sleep 0.1; done"


def test_a_drill_loses_nothing_and_a_restart_right_after_it_is_told_in_full(stage):
    agent = stage.restart()
    agent.must("mkdir -p /var/shop ~/.config/shop; echo 1 | tee /var/shop/count /tmp/draft")
    agent.must("echo api_key=a1b2c3d4e5f6 > ~/.config/shop/settings")
    assert "was writing" not in agent.must(f"{RELIGHT} keep")
    stage.life.sh(f"echo 22 > /tmp/draft; {RELIGHT} drill --yes", code=None)
    assert "Lost" not in stage.await_restored()
    agent = stage.restart()
    context = stage.await_restored()
    assert re.search("Restored: .*/var/shop", context)
    assert "only when it is named: /root/.config/shop/settings." in context
    assert agent.must("cat /var/shop/count") == "1\n"


def test_a_disk_mark_whose_name_another_user_took_is_passed_over(stage):
    agent = stage.restart()
    agent.must(f"{RELIGHT} keep")
    mark = agent.must("ls -d /var/tmp/.relight-disk-0-* -t | head -1").strip()
    agent.must(f"rm -r {mark}; install -d -o nobody {mark}; echo 1 > /tmp/draft; {RELIGHT} keep")
    assert agent.must(f"ls {mark}") == ""
    agent = stage.restart()
    stage.await_restored()
    assert agent.must("cat /tmp/draft") == "1\n"


def test_a_file_that_changed_before_a_drill_is_not_lost_while_the_new_life_has_no_account(stage):
    agent = stage.restart()
    agent.must(f"echo 1 > /tmp/draft; {RELIGHT} keep; {RELIGHT} keep --remove installs")
    assert "saves only at a hook" in agent.must(f"{RELIGHT} down 2>&1")
    stage.life.sh(f"{RELIGHT} drill --yes", code=None)
    stage.await_restored()
    context = stage.life.sh(f"echo 22 > /tmp/draft; rm -f .relight/lives/2/keep.json; {RELIGHT} boot").stdout
    assert "No install or file that relight had seen" in context


def test_a_store_of_several_files_is_kept_by_its_folder(stage):
    (stage.folder / "jobs.py").write_text(QUEUE)
    agent = stage.restart()
    agent.must(f"{RELIGHT} keep; mkdir -p /var/spool/jobs")
    agent.must(f"python3 jobs.py /var/spool/jobs >/dev/null 2>&1 & {AWAIT_PORT}")
    wait_for(lambda: agent.must("true") or agent.hints_about_data())
    [hint] = agent.hints_about_data()
    assert hint.endswith("keep /var/spool/jobs")
    agent.must(hint)
    assert agent.must("cat /var/spool/jobs/binlog.1") == "jobjob"


def test_a_server_without_its_data_is_not_promised_and_its_long_offer_works(stage):
    need_programs("redis-server")
    agent = stage.restart()
    agent.must(f"{RELIGHT} keep; mkdir -p /var/spool/cart")
    start = f"redis-server --port 8020 --daemonize yes --syslog-ident {'shop.' * 150}"
    agent.must(f"cd /var/spool/cart; {start}; {AWAIT_PORT}; redis-cli -p 8020 save")
    assert "keep /var/spool/cart`" in agent.must(f"{RELIGHT} keep")
    agent = stage.restart()
    assert "being started again" not in agent.heard
    [offer] = re.findall("without that data: `(.*)`", stage.await_restored())
    agent.must(f"{offer} && {AWAIT_PORT}")


def test_a_sqlite_file_moves_with_the_commits_in_its_journal(stage):
    (stage.folder / "add.py").write_text(
        "import os, sqlite3\n"
        "d = sqlite3.connect('/tmp/shop.db', isolation_level=None)\n"
        "d.executescript('pragma journal_mode=wal; create table if not exists t(a)')\n"
        "d.execute('insert into t values(1)')\n"
        "print(d.execute('select count(*) from t').fetchone()[0], flush=True)\n"
        "os._exit(0)\n"
    )
    agent = stage.restart()
    agent.must("python3 add.py; test -s /tmp/shop.db-wal")
    assert "would take" not in agent.must(f"{RELIGHT} keep /tmp/shop.db")
    assert agent.must("python3 add.py") == "2\n"
    agent.must(f"{RELIGHT} keep --remove /tmp/shop.db")
    assert agent.must("python3 add.py") == "3\n"


def test_a_folder_is_not_moved_from_under_a_server_that_cannot_be_started_again(stage):
    need_programs("redis-server")
    agent = stage.restart()
    start = "redis-server --port 8020 --dir /srv/cart --requirepass hunter22 --daemonize yes"
    agent.must(f"mkdir /srv/cart; {start}; {AWAIT_PORT}")
    code, said = agent.run(f"{RELIGHT} keep /srv/cart")
    assert code and "stop PID" in said
    agent.must("redis-cli -p 8020 -a hunter22 save; test -s /srv/cart/dump.rdb -a ! -L /srv/cart")


def test_a_servers_temporary_folder_is_named_and_the_platforms_files_are_refused(stage):
    agent = stage.restart()
    agent.must(f"cd $(mktemp -d); touch page; python3 -m http.server 8020 >/dev/null 2>&1 & {AWAIT_PORT}")
    assert "keeps data in /tmp/tmp." in agent.must(f"{RELIGHT} keep")
    code, said = agent.run(f"{RELIGHT} keep /etc/passwd")
    assert code == 2 and "belongs to the system" in said
