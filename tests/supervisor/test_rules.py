"""The reconcile rules, played against a model world under random events."""

import copy

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from relight.state.plan import empty_plan, specs, with_needs
from relight.supervisor import rules
from relight.supervisor.life import jobs
from relight.supervisor.rules import endings, loops, reconcile

SPECS = {
    "tools": {"kind": "step"},
    "db": {"kind": "service", "after": ["tools"], "ready": {"port": 1, "timeout": 30.0}},
    "migrate": {"kind": "job", "after": ["db"]},
    "web": {"kind": "service", "after": ["db", "migrate"], "health": {"port": 2, "failures": 1}},
    "train": {"kind": "job", "resume": "more"},
    "bot": {"kind": "service", "exclusive": True, "restart": "on-failure"},
}
names = st.sampled_from(sorted(SPECS))


class World(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.plan = empty_plan()
        self.plan["units"] = {
            name: {"spec": spec, "digest": "0", "request": "0", "wanted": False}
            for name, spec in SPECS.items()
        }
        self.seen = reconcile.Observed({}, {})
        self.now, self.serial = 0.0, 0
        self.alive = set()
        self.allowed_starts = {"migrate": 1, "train": 1}

    def fresh(self):
        self.serial += 1
        return str(self.serial)

    @rule(name=names)
    def up(self, name):
        self.plan["active"] = True
        for needed in with_needs(specs(self.plan), [name]):
            self.plan["units"][needed]["wanted"] = True

    @rule(name=names)
    def down(self, name):
        self.plan["units"][name]["wanted"] = False

    @rule()
    def down_all(self):
        self.plan["active"] = False

    @rule(name=names)
    def edit(self, name):
        self.plan["units"][name]["digest"] = self.fresh()

    @rule(name=names)
    def restart(self, name):
        entry = self.plan["units"][name]
        entry["request"] = self.fresh()
        if name in self.allowed_starts:
            job = self.seen.jobs.get(name)
            entry["attempt"] = job["attempt"]["number"] + 1 if job else 1
            self.allowed_starts[name] = 1

    @rule(seconds=st.sampled_from([0.05, 1.0, 40.0]))
    def time_passes(self, seconds):
        self.now += seconds

    @rule(name=st.sampled_from(["bot", "train"]), present=st.booleans())
    def another_sandbox(self, name, present):
        (self.seen.elsewhere.add if present else self.seen.elsewhere.discard)(name)

    @rule(healthy=st.booleans())
    def probes_answer(self, healthy):
        for run in self.seen.runs.values():
            if run["phase"] == "starting" and healthy:
                run["phase"], run["deadline"] = "running", None
            elif run["phase"] == "running":
                run["sick"] = 0 if healthy else run["sick"] + 1

    @rule(name=names, code=st.sampled_from([0, 0, 1, 137]))
    def process_ends(self, name, code):
        if name not in self.alive:
            return
        self.alive.remove(name)
        run = self.seen.runs[name]
        was_asked = run["phase"] == "stopping" and not run.get("crashed")
        entry = self.plan["units"][name]
        self.seen.runs[name] = (
            rules.at_rest(run)
            if was_asked
            else endings.of_crashed(entry, run | {"exit_code": code}, self.now, endings.Leftovers())
        )
        if name in self.seen.jobs:
            state = "interrupted" if was_asked else "failed" if code else "done"
            self.seen.jobs[name] |= {"state": state, "cut_off": False}

    @rule()
    def good_weather(self):
        """Lets a run get as far as the end of the chain."""
        for name in ("tools", "db", "migrate"):
            self.up("web")
            self.reconcile()
            self.probes_answer(True)
            if name != "db":
                self.process_ends(name, 0)

    @rule()
    def sandbox_restarts(self):
        self.alive.clear()
        self.seen.runs.clear()
        for job in self.seen.jobs.values():
            if job["state"] == "running":
                job["state"] = "interrupted"

    @invariant()
    def reconcile(self):
        for _ in range(len(SPECS) * 3):
            before = copy.deepcopy((self.plan, vars(self.seen)))
            decisions = reconcile.decide(self.plan, self.seen, self.now)
            assert (self.plan, vars(self.seen)) == before
            if not decisions:
                return self.check_rest()
            for name, (action, reason) in decisions.items():
                self.act(name, action, reason)
        raise AssertionError(f"the decisions never come to rest: {decisions}")

    def act(self, name, action, reason):
        runs, entry = self.seen.runs, self.plan["units"][name]
        if action in ("start", "resume"):
            self.start(name, action)
        elif action == "wait":
            runs[name] = rules.explain(rules.new_run(entry, runs.get(name)), reason)
        elif action in ("stop", "fail"):
            assert name in self.alive
            if not self.is_wanted(name):
                followers = [other for other in self.alive if name in SPECS[other].get("after", ())]
                assert all(map(self.is_wanted, followers))
            assert not (reason[0] == "changed" and SPECS[name]["kind"] == "job")
            runs[name] |= {"phase": "stopping", "crashed": action == "fail", "deadline": self.now + 10}
        elif action in ("kill", "late"):
            runs[name]["deadline"] = None
        else:
            assert action == "rest" and name not in self.alive
            runs[name] = rules.at_rest(runs[name]) | {"began": None}

    def start(self, name, action):
        entry, spec = self.plan["units"][name], SPECS[name]
        assert name not in self.alive and name not in self.seen.elsewhere and self.is_wanted(name)
        for needed in spec.get("after", ()):
            is_job = SPECS[needed]["kind"] == "job"
            state = self.seen.jobs[needed]["state"] if is_job else self.seen.runs[needed]["phase"]
            assert state == ("running" if SPECS[needed]["kind"] == "service" else "done")
        if spec["kind"] == "job":
            job = self.seen.jobs.get(name)
            if action == "start":
                self.allowed_starts[name] -= 1
                assert self.allowed_starts[name] >= 0
            else:
                assert job["state"] == "interrupted" and "resume" in spec
            attempt = jobs.next_attempt(job, 1, "life", entry.get("attempt", 0))
            assert attempt["resumes"] <= 3
            self.seen.jobs[name] = {"state": "running", "attempt": attempt, "cut_off": True}
        phase = {"phase": "starting", "deadline": self.now + 30} if "ready" in spec else {"phase": "running"}
        self.seen.runs[name] = rules.new_run(entry, self.seen.runs.get(name)) | phase | {"began": self.now}
        self.alive.add(name)

    def is_wanted(self, name):
        return self.plan["active"] and self.plan["units"][name]["wanted"]

    def check_rest(self):
        for name in ("db", "web"):
            if self.is_wanted(name) and name not in self.alive:
                run = self.seen.runs[name]
                is_backing_off = run["phase"] == "backoff" and run["deadline"] <= self.now + loops.MAX_BACKOFF
                assert is_backing_off or run["phase"] == "waiting"
        if self.alive and not self.plan["active"]:
            assert any(self.seen.runs[name]["phase"] == "stopping" for name in self.alive)


TestWorld = World.TestCase
TestWorld.settings = settings(max_examples=100, stateful_step_count=40)


def test_backoff_grows_to_its_cap_and_resets_after_a_steady_run():
    entry = {"spec": {"kind": "service"}, "digest": "", "request": ""}
    run, pauses = rules.new_run(entry, None), []
    for lifetime in [0] * 12 + [10, 0]:
        run = endings.of_crashed(entry, run | {"began": 0.0, "exit_code": 1}, lifetime, endings.Leftovers())
        pauses.append(round(run["deadline"] - lifetime, 1))
    assert pauses == [0, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 30, 30, 0, 0.1]


def test_the_heartbeat_slows_only_where_nobody_goes_by_its_pace():
    def is_idle(*units, quiet_for=60.0, **settings):
        plan = empty_plan()
        plan["settings"] = plan["settings"] | settings
        plan["units"] = {name: {"spec": SPECS[name], "digest": "", "request": ""} for name in units}
        runs = {
            name: rules.new_run(entry, None) | {"phase": "running"} for name, entry in plan["units"].items()
        }
        return rules.is_idle(plan, runs, quiet_for)

    assert is_idle("db", "web")
    assert not is_idle("db", quiet_for=3.0)
    assert not is_idle("db", "train")
    assert not is_idle("db", "bot")
    assert not is_idle("db", notify={"url": "http://127.0.0.1:1/"})
