"""One verdict on a project, at every door."""

from support.panel import Panel
from support.units import await_state, declare


def findings(box, code):
    found = box.json("status", code=code)["findings"]
    return {each["name"]: (each["severity"], each["kind"]) for each in found}


def test_a_failed_step_is_an_error_for_status_and_for_the_panel(box):
    declare(box, '[step.tools]\ncommand = "exit 4"', web="")
    box("up", code=1)
    assert findings(box, 1) == {"tools": ("error", "failed")}
    assert "exited with code 4" in box("status", code=1).stdout
    answer = Panel(box).ask("/healthz", token=False)
    assert answer.code == 503 and answer.json["projects"]["project"]["down"] == ["tools"]


def test_a_failed_job_is_a_warning_and_waiting_for_it_an_error(box):
    declare(box, '[job.migrate]\ncommand = "exit 3"', db="", web='after = ["migrate"]')
    box("up", code=None)
    await_state(box, "migrate", "failed")
    assert findings(box, 1) == {"web": ("error", "held-up"), "migrate": ("warning", "job-failed")}
    box("down", "web")
    assert findings(box, 0) == {"migrate": ("warning", "job-failed")}


def test_a_service_on_its_way_needs_nobody_but_is_not_well_yet(box):
    declare(box, db='ready = { log = "never" }', web='after = ["db"]')
    box("up", "--timeout", "0")
    await_state(box, "db", "starting")
    assert findings(box, 1) == dict.fromkeys(["db", "web"], ("pending", "starting"))
