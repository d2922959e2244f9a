"""What a command on the notebook costs on a mount where each operation is a round trip."""

from relight.state.notebook.edit import notes
from support.trips import Life, furnish

BAR = 150


def test_a_note_costs_no_more_for_a_long_history(box):
    furnish(box)
    for number in range(60):
        box.write("notebook/FIELD_NOTES.md", box.read("notebook/FIELD_NOTES.md") + f"\nLesson {number}.\n")
        notes.list_notes(box.project)
    with Life(box) as life:

        def note(text):
            return life.sandbox.run(["sh", ".relight/relight", "note", text]).stdout

        note("Unpack the libraries first")
        trips, _, said = life.measure(lambda: note("Count twice"))
    assert "Added field note" in said and trips <= BAR
