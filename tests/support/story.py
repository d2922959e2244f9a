"""The two halves of the restart story. A `life` runs relight and commands as a Sandbox does."""

import json

from support import wait_for

CONNECT = "import socket, sys; sys.exit(socket.socket().connect_ex(('127.0.0.1', 8000)))"
WORK = {
    "objective": "Ship the checkout page",
    "pending": "Wire the refund button",
    "decision": "Keep prices in cents",
    "reason": "floats lost a cent in the totals",
    "handover": "The cart is done and the refunds are next",
    "note": "Seed the database before the cart tests",
}


def work(life):
    life("init")
    life("run", "web", "--", "/usr/bin/python3", "-m", "http.server", "8000")
    life("state", "add", "objectives", WORK["objective"])
    life("state", "add", "pending", WORK["pending"])
    life("state", "add", "decisions", WORK["decision"], "--why", WORK["reason"])
    life("handover", WORK["handover"])
    life("note", WORK["note"])


def check_comeback(life):
    booted = json.loads(life("boot", "--json").stdout)
    context = booted["context"]
    assert booted["restarted"] and booted["services"] == {"web": "started"}
    for words in ("sandbox restarted", "last heartbeat", "Resumed: web", *WORK.values()):
        assert words in context
    assert WORK["pending"] in life.run(["cat", ".relight/BOOT.md"]).stdout
    wait_for(lambda: life.run(["python3", "-c", CONNECT], code=None).returncode == 0)
    pid = life.json("status")["services"]["web"]["pid"]
    again = json.loads(life("boot", "--json").stdout)
    assert not again["restarted"] and again["services"] == {"web": "kept"}
    assert life.json("status")["services"]["web"]["pid"] == pid
    assert sum("http.server" in line for line in life.command_lines()) == 1
    return context
