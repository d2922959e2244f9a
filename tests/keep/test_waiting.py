"""Commands that start something wait for the restore, instead of calling the start a failure."""

from support.played import RELIGHT


def test_run_as_the_first_call_of_a_life_and_a_drill_wait_for_the_restore(stage):
    agent = stage.restart()
    agent.must(f"echo 'exec sleep 1000' > /tmp/serve.sh; {RELIGHT} keep")
    stage.restart(before=f"{RELIGHT} run web -- sh /tmp/serve.sh > said")
    assert "web: running" in (stage.folder / "said").read_text()
    assert "web: running" in stage.life.sh(f"{RELIGHT} drill --yes").stdout
