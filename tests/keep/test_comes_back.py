"""What an agent installed and wrote, through real hooks, in a sandbox whose restart wipes its disk."""

import json
import shutil

from relight.state import stored
from support import need_programs, wait_for
from support.installs import deb, npm, pip
from support.played import RELIGHT, connect

TOKEN = "ghp_" + "a1B2c3" * 6
FILES = f"""
git config --global user.name Ada; echo 'print(7)' > /tmp/migrate.py; echo A=1 >> /etc/environment
mkdir -p /var/lib/shop ~/.aws ~/.ssh; echo 3 > /var/lib/shop/count; rm /etc/issue
install -m 750 -o daemon /bin/true /usr/local/bin/tool; echo {TOKEN} | tee ~/.aws/config ~/.ssh/id ~/.netrc
printf 'fund=false\\n//host/:_authToken={TOKEN}\\n' > ~/.npmrc; head -c 11M /dev/zero > /tmp/huge
mkdir /usr/share/shop; echo 4 | tee /usr/share/shop/a /tmp/tmp.a1B2c3d4e5 /tmp/run.log
echo '::1 db' >> /etc/hosts; mkdir -p /lib/apk/db; touch /lib/apk/db/installed
"""


def listed(agent):
    return json.loads(agent.must(f"{RELIGHT} keep --list --json"))


def test_installs_and_files_come_back_and_what_was_removed_stays_removed(stage):
    need_programs("npm", "pip")
    # It is built anew for each life, and must not look like a later build.
    backdate = "find /var/lib/dpkg/info/old.* /usr/local/lib/*/*/stale* -exec touch -d 2020-01-01 {} +"
    image = f"{deb('old')}; {pip('stale', options='--no-compile')}; {backdate}"
    agent = stage.restart(image=image)
    agent.must(f"{RELIGHT} keep")
    agent.must(f"{deb('greet', script='useradd -r greeter || :')} && dpkg -r old && {npm('hello')}")
    agent.must(f"{pip('stale', '2')} && python3 -m venv --without-pip /opt/venv")
    agent.must(FILES)
    # No command asks for it: the supervisor notices by itself.
    account = stage.folder / ".relight/lives/1/keep.json"
    wait_for(lambda: '"apk"' in account.read_text() and stage.status()["keep"]["state"] == "current")

    agent = stage.restart(image=image)
    context = stage.await_restored()
    probe = "greet; hello; python3 -m stale; /opt/venv/bin/python /tmp/migrate.py; cat /var/lib/shop/count"
    assert agent.must(f"{probe} /usr/share/shop/a").split() == ["1", "1", "2", "7", "3", "4"]
    probe = (
        "git config user.name; tail -1 /etc/environment; stat -c %U:%a /usr/local/bin/tool; id -un greeter"
    )
    assert agent.must(probe).split() == ["Ada", "A=1", "daemon:750", "greeter"]
    assert agent.must("cat ~/.npmrc; ls -d /usr/local/lib/*/*/stale-* | wc -l") == "fund=false\n1\n"
    assert not stage.life.sh("ls -d /usr/bin/old /etc/issue ~/.aws/config ~/.netrc", code=2).stdout
    assert "Restored: apt greet; pip stale 2; npm -g hello 1.0.0; virtualenv /opt/venv" in context
    for loss in ("/root/.aws", "secret lines of /root/.npmrc", "unnamed: /tmp/huge", "installs by apk"):
        assert loss in context
    assert "not kept: /tmp/run.log, /tmp/tmp.a1B2c3d4e5." in context and "anew: /etc/hosts." in context
    assert "may be gone" not in context
    assert TOKEN not in stage.life.sh("zcat .relight-keep/kept/store/*.gz").stdout

    agent.must(f"dpkg -r greet; rm -r /opt/venv; {RELIGHT} keep --remove hello")
    agent = stage.restart(image=image)
    stage.await_restored()
    assert not stage.life.sh("ls -d /usr/bin/greet /opt/venv /usr/local/bin/hello", code=2).stdout
    assert agent.must("python3 /tmp/migrate.py") == "7\n"


def test_a_live_database_moves_onto_the_mount_and_outlives_git_clean(stage):
    need_programs("redis-server", "service")
    agent = stage.restart()
    agent.must(f"git init -q; {RELIGHT} keep; git add -f relight.toml .claude")
    agent.must("service redis-server start && until redis-cli set cart full; do sleep 0.1; done")
    owner = agent.must("stat -Lc %U:%a /var/lib/redis")
    [hint] = wait_for(lambda: agent.hints_about_data() or agent.must("true"))  # A look may be under way.
    agent.must(hint)
    # A look that falls between the clean and the supervisor's repair finds no plan.
    state, pid = stage.folder / ".relight", stage.status()["supervisor"]["pid"]
    look = f"{RELIGHT} keeper {stored.load(str(state / 'lives/1/life.json'))['id']}"
    stage.life.sh(f"kill -STOP {pid}; rm .relight/plan.json .relight/lives/1/keep.json; {look}", code=None)
    assert '"kind":"path"' in (state / "lives/1/keep.json").read_text()
    stage.life.sh(f"git checkout relight.toml; git clean -fdx; kill -CONT {pid}")
    wait_for((state / "plan.json").exists)  # Not for the account: the store must do without.

    agent = stage.restart()
    assert "Restored: /var/lib/redis" in stage.await_restored()
    assert agent.must("redis-cli get cart; stat -Lc %U:%a /var/lib/redis") == f"full\n{owner}"
    agent.must(f"{RELIGHT} keep")
    assert 'paths = ["/var/lib/redis"]' in (stage.folder / "relight.toml").read_text()
    agent.must(f"{RELIGHT} keep --remove /var/lib/redis && test ! -L /var/lib/redis")
    assert agent.must("redis-cli get cart") == "full\n"


def test_without_keep_nothing_is_copied_and_the_loss_is_named(stage):
    agent = stage.restart()
    assert listed(agent)["at_risk"] == []
    agent.must(f"{deb('greet')}; echo 1 > /tmp/migrate.py")
    assert "would take apt greet; /tmp/migrate.py" in agent.run(f"{RELIGHT} doctor")[1]
    account = stage.folder / ".relight/lives/1/keep.json"
    wait_for(lambda: account.exists() and "migrate.py" in account.read_text())
    agent = stage.restart()
    assert "Lost: apt greet; /tmp/migrate.py." in agent.heard and "may be gone" not in agent.heard
    assert agent.run("greet")[0] == 127 and not (stage.folder / ".relight-keep").exists()


def test_on_another_image_no_old_file_is_laid_over_a_new_one(stage):
    agent = stage.restart(image=deb("base"))
    agent.must(pip("mine"))
    agent.must(f"{deb('greet')}; {deb('extra')}; echo mine | tee /etc/shop.conf /tmp/note; {RELIGHT} keep")
    # With no package lists and no network, apt cannot help.
    image = f"{deb('base', '2')}; {deb('greet', '3')}; echo theirs > /etc/shop.conf"
    agent = stage.restart(image=f"{image}; rm -rf /etc/apt/sources.list* /var/lib/apt/lists/*")
    context = stage.await_restored()
    assert agent.must("greet; cat /etc/shop.conf /tmp/note").split() == ["3", "theirs", "mine"]
    assert agent.must("python3 -m mine") == "1\n"  # Its Python is the same, so it needs no registry.
    assert "its base is 2, and was 1" in context
    assert "Lost, because this is another image: apt extra; /etc/shop.conf." in context


def test_without_root_the_users_own_comes_back_and_the_rest_is_named(stage):
    image = "useradd -m -u 4321 ada"
    stage.user = "ada"
    agent = stage.restart("chown -R ada /mnt/work", image=image)
    stage.life.user = "root"
    stage.life.sh(deb("greet"))
    stage.life.user = "ada"
    agent.must(f"{pip('mine', options='--user')}; {RELIGHT} keep")
    agent = stage.restart(image=image)
    context = stage.await_restored()
    assert agent.must("id -un; python3 -m mine") == "ada\n1\n"
    assert "Lost, because it needs root: apt greet." in context


def test_a_disk_that_survives_a_fresh_clone_and_context_only_restore_nothing(stage, tmp_path):
    disk, gone = tmp_path / "disk", "test ! -e /opt/note"
    agent = stage.restart(disk=disk)
    agent.must(f"echo 1 > /opt/note; {RELIGHT} keep")
    stage.close()
    (disk / "upper/opt/note").unlink()
    stage.restart(disk=disk)
    assert "Restored" not in stage.await_restored()
    stage.life.sh(f"{gone} && echo 2 > /opt/note && {RELIGHT} keep")

    stage.close()
    settings = next((stage.folder / ".claude").glob("settings*.json"))
    wired = settings.read_text()
    settings.write_text(wired.replace("hook claude", "hook claude --context-only"))
    assert "your context" in stage.restart().heard
    stage.life.sh(f"{gone} && ! pgrep -f 'RELIGHT_[S]TART'")

    stage.close()
    settings.write_text(wired)
    shutil.rmtree(stage.folder / ".relight")
    connect(stage.folder)
    agent = stage.restart()
    assert listed(agent)["state"] == "off" and agent.run(gone)[0] == 0
