"""A settings file that is kept without its secrets still works, and holds no part of one."""

import subprocess

import pytest

from relight.supervisor.keep.credentials import goes_by_line, split_lines

KEY = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBg\nkqhkiG9w0BAQEF\n-----END PRIVATE KEY-----"


@pytest.mark.parametrize(
    "secret",
    [
        "if true; then\n  # For the CLI\n  export GH_TOKEN=MIIEvQ81x\nfi\n",
        "login() {\n  export DB_PASSWORD=MIIEvQ81x\n}\n",
        f'export SIGNER="{KEY}"\n',
        "export REGION=north \\\n  API_TOKEN=MIIEvQ81x \\\n  ZONE=b\n",
    ],
)
def test_a_profile_still_runs(secret):
    plain, _ = split_lines(f"A=1 # it's first\n{secret}echo $A 'done'".encode())
    assert b"MIIEvQ" not in plain and b"kqhki" not in plain
    ran = subprocess.run(["sh"], input=plain, capture_output=True, check=True)
    assert (ran.stdout, ran.stderr) == (b"1 done\n", b"")


def test_a_section_goes_with_its_heading():
    user, core = b"[user]\r\n\tname = Ada\r\n", b"[core]\n\tpager = cat\n"
    url = b'[url "https://x:hunter22@example.org/"]\n\tinsteadOf = https://example.org/\n'
    assert split_lines(user + url + core) == (user + core, url)


def test_a_clones_settings_are_read_by_line():
    assert goes_by_line("/tmp/shop/.git/config") and goes_by_line("~/.config/git/config")
