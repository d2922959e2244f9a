"""What the reader makes of the shapes that notebooks have."""

import pytest

from relight.state.notebook.read.reader import read_items


def item(text, kind="state"):
    """The one item that holds the word "widget"."""
    (found,) = [each for each in read_items(text, kind, "f.md") if "widget" in each.text.lower()]
    return found


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("- [ ] widget", "open"),
        ("- [X] widget", "done"),
        ("- [-] widget", "cancelled"),
        ("## 🔨 What's left\n- widget", "open"),
        ("##Next steps\n- widget", "open"),
        ("=== NEXT STEPS ===\n- widget", "open"),
        ("=== Hang the gate === (done)\n- widget", "done"),
        ("## Not yet done\n- widget", "open"),
        ("## Resolved blockers\n- widget", "done"),
        ("## Nächste Schritte\n- widget", "open"),
        ("## 待办\n- widget", "open"),
        ("Blocked\n-------\n* widget", "blocked"),
        ("## Blocked\n- [ ] widget", "blocked"),
        ("## Blocked\n- [ ] widget (open)", "open"),
        ("## Awaiting approval\n- widget", "waiting"),
        ("## What didn't work\n- widget", "failed"),
        ("**Blocked:** widget", "blocked"),
        ("## Next\n- ~~widget~~ fixed on Monday", "done"),
        ("## Next\n- ~~widget~~", "cancelled"),
        ("## Next\n- make the ~~gadget~~ widget", "open"),
        ("## Next\n- **The widget**: ✅ landed last week", "done"),
        ("## Blockers\nNone. The widget is fine.", "info"),
        ("| Task | Status |\n|---|---|\n| widget | 🔄 In progress |", "open"),
        ("| Task | Status |\n|---|---|\n| widget | Won't do |", "cancelled"),
        ("### Build the widget\n**Status:** not started", "open"),
        ("- [x] parent\n  - [ ] widget", "open"),
        ("```\n- [ ] widget\n```", "info"),
        ("<!--\n- [ ] widget\n-->", "info"),
        ("```sh\nnever closed\n\n## Next\n- widget", "open"),
        ("```markdown\n## Next\n- widget\n```", "open"),
        ("<details>\n<summary>More</summary>\n- [ ] widget\n</details>", "open"),
        ("## Next\n<<<<<<< HEAD\n- gadget\n=======\n- widget\n>>>>>>> other", "open"),
        ("All is well. TODO: measure the widget.", "open"),
        ("**Pick from this queue:**\n\n### Small\n- widget", "open"),
        ("## Task: move the old stock\n- [x] move\n- widget went well", "done"),
        ("## Moving the stock ✅\n- [x] move\n### Review\n- Ann may want the widget back", "info"),
        ("- Open questions for the new shop:\n  - widget", "open"),
        ("## Done\n### Moving the stock\n- widget", "done"),
        ("## Pending\n- [x] gadget\n- widget", "open"),
        ("## Roadmap\n### v0.2 — polish ✅ DONE\n- widget", "done"),
        ("## Next\n- the widget is NOT DONE", "open"),
        ("## Next\n**The widget is merged and deployed** (PR 4).", "done"),
        ("## Next\nCheck that the widget is deployed.", "open"),
        ("## Known bugs\n- The widget is closed.", "open"),
        ("## Next\n- widget — DONE, not a TODO any more", "done"),
        ("## Next\n- widget — DONE, but for its lid", "info"),
        ("## In progress\n- **Widget:** Fixed the hinge", "done"),
        ("## Next\n- **Widget — merged (PR 40, June):** it has a lid", "done"),
        ("## Current focus\n- [ ] widget", "open"),
        ("## Current focus\n### Next steps\n- widget", "open"),
        ("## Current work\n- widget", "open"),
        # No sign of a status, or signs of both.
        ("## Current focus\n- The widget's lid", "info"),
        ("## Backlog\n### Backlog item closed here: the lid\n- widget", "info"),
        ("## Next\n**Also done:** the widget", "info"),
        ("## Future work\n| Item | Status |\n|---|---|\n| widget | Bolted on |", "info"),
        ("## Future work\n| Item | Status |\n|---|---|\n| widget | - |", "open"),
        ("# Backlog\n## Current work focus\nWidget readiness complete.", "info"),
        ("## Next\n1. Widget\n   - [x] lid\n   - [x] hinge", "info"),
        ("## Done\n- The widget is in. Never oil it. Its lid is not yet tested.", "info"),
        ("## Next\n- **Widget — merged (PR 40):** it works. Open: its lid", "info"),
        ("- [x] The widget is in. Its lid is not yet tested.", "done"),
        ("## Known bugs\n- Widget: Fixed headers overlap it", "open"),
        ("## Open gaps\n| Gap | Plan |\n|---|---|\n| widget | Closed via the new till |", "done"),
        ("## Open gaps\n| Gap | Plan |\n|---|---|\n| widget | Closed orders need a page |", "open"),
        ("## Next\n**Image audit (COMPLETE):**\n- widget", "done"),
        ("# Shop handover: stock moved, small fixes pending\n## Diary\n- widget", "info"),
        ("**Three things left open:**\n1. widget", "open"),
        ("## Search DONE\n**Phase 2 (deferred):** rank the widgets by date.", "open"),
        ("## Search DONE\n- **Phase 2 — not started** rank the widgets", "open"),
        ("## Billing roadmap CLOSED (2026-06-21)\nIt took a week. What landed:\n- **B2** widget", "done"),
        ("## Backlog — DONE\n- widget", "done"),
        ("## ✅ Next steps\n- widget", "open"),
        ("## What hasn't been built yet\n- widget", "open"),
        ("## What doesn't work yet\n- widget", "open"),
        ("**Started:** the widget, in June", "info"),
        ("## Changes made\n**The old debt (our first goal) is paid.**\n- widget", "done"),
        # Words that only look like a status.
        ("## Completed\n- Sitemap gaps: the widget page was missing", "done"),
        ("1. Open **the widget** shortcut", "info"),
        ("- Priority: P0 for the widget", "info"),
        ("- Commit of the widget: `pending`", "info"),
        ("Delete the widget's TODO entry when it ships.", "info"),
        ("## ✅ Removed on purpose\n- ❌ widget", "failed"),
        ("- **`{ next: 1 }` breaks the widget**", "info"),
        ("## Active decisions and considerations\n- one widget per shelf", "info"),
        ("## Guidance for the next agent\n- Keep the widget dry", "info"),
        ("## In progress\n- Removed the old widget", "info"),
        ("## Known bugs\n- Removed widgets are still listed", "open"),
        ("## 🔄 Data flow\n- widget", "info"),
    ],
)
def test_status(text, status):
    assert (
        item(f"# Notes on the shop and its work\n\n{text}\n" if "markdown" not in text else text).status
        == status
    )


@pytest.mark.parametrize(
    ("text", "kind", "role"),
    [
        ("## Branch policy\n- the widget merges first", "state", "constraint"),
        (
            "It broke twice last month, both times on a Friday. Never restart the widget.",
            "state",
            "constraint",
        ),
        ("The widget has not been run against real data.", "state", "loose end"),
        ("Carts are cached, and the widget must never be.", "state", "constraint"),
        ("A restart of the widget requires the owner's approval.", "state", "constraint"),
        ("**IMPORTANT: Never push the widget by hand.**\n\n**Step 1**", "state", "constraint"),
        ("## NEVER run the widget twice at once\nIt jams.", "state", "constraint"),
        ("## Standards and rules\n### Backend\n- one widget per shelf", "state", "constraint"),
        ("The release is BLOCKED solely by the widget.", "state", "loose end"),
        ("The widget remains unchanged.", "state", "narrative"),
        ("It was slow. We decided to cache the widget.", "state", "decision"),
        ("## Open gaps\n### Backend\n| Gap | Risk |\n|---|---|\n| widget | high |", "state", "work"),
        ("- Shop window display rule: one widget at a time", "memory", "constraint"),
        ("## Done\n- Removed the widget. Never sell it again.", "state", "constraint"),
        ("The rail is weak, so do **not** plug the widget in.", "state", "constraint"),
        ("## Calls we made\n- one widget per shelf", "state", "decision"),
        ("## A\n**Cause:** the widget\n\n**Rule:** look first", "notes", "story"),
        ("## A\nIt jammed.\n\n解法: oil the widget", "notes", "lesson"),
        ("## A\nIt jammed.\n\nSolución: oil the widget", "notes", "lesson"),
        ("## A\n**Cause:** haste\n\n**Rule:** look at the widget", "notes", "lesson"),
        ("## A\n**Problem:** haste\n\n**Fix:** oil the widget", "notes", "lesson"),
        ("## Why the shelf fell down\n### Root cause\n- widget\n### Prevention\n- nails", "notes", "story"),
        ("## Why the shelf fell down\n### Root cause\n- glue\n### Prevention\n- widget", "notes", "lesson"),
        ("## Memory\n*[Add what you learn about the widget]*", "notes", "story"),
    ],
)
def test_role(text, kind, role):
    assert item(f"# Notes on the shop and its work\n\n{text}\n", kind).role == role


@pytest.mark.parametrize("newest_first", [True, False])
@pytest.mark.parametrize(
    "dates",
    [
        ("2025-02-03", "2025-01-28"),
        ("Feb 3, 2025", "28 January 2025"),
        ("03.02.2025", "28.01.2025"),
        ("2/3/2025", "1/28/2025"),
        ("Session 10", "Session 9"),
        ("2025-02-03 5:10 pm", "2025-02-03 09:00"),
    ],
)
def test_the_newest_handover_wins_in_either_order(dates, newest_first):
    entries = [f"## {date}\n### Next\n- {task}\n" for date, task in zip(dates, ("new", "old"), strict=True)]
    items = read_items("\n".join(entries if newest_first else entries[::-1]), "handover", "f.md")
    assert {each.text: each.status for each in items if each.shape == "item"} == {
        "new": "open",
        "old": "info",
    }


def test_an_unticked_box_in_an_old_log_entry_stays_open():
    log = "## Session 1\n- [ ] widget\n\nNext:\n- gadget\n\n## Session 2\nNext:\n- gizmo\n"
    statuses = {each.text: each.status for each in read_items(log, "state", "f.md") if each.shape == "item"}
    assert statuses == {"widget": "open", "gadget": "info", "gizmo": "open"}


@pytest.mark.parametrize("kind", ["state", "handover"])
def test_an_entry_without_a_plan_leaves_the_last_plan_standing(kind):
    log = "## Session 1\nNext:\n- gadget\n\n## Session 2\nNext:\n- widget\n\n## Session 3\nSwept up.\n"
    statuses = {each.text: each.status for each in read_items(log, kind, "f.md") if each.shape == "item"}
    assert statuses == {"gadget": "info", "widget": "open"}


def test_nesting_past_the_parsers_limit_loses_no_line():
    text = "".join(f"{'  ' * depth}- level {depth}\n" for depth in range(200))
    assert "level 199" in " ".join(each.text for each in read_items(text, "state", "f.md"))


def test_an_id_outlives_other_edits_and_a_change_of_status():
    assert item("- [ ] widget").id == item("# Title\n- other\n- [x] widget (done: at last)").id
