"""The supervisor's parts, wired together: what the loop drives and the chores use."""

from __future__ import annotations

import select

from relight.state.plan import load_plan
from relight.supervisor.daemon.exits import Exits
from relight.supervisor.daemon.ledger import Ledger
from relight.supervisor.daemon.runner import Runner
from relight.supervisor.life import wakeup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from relight.supervisor.daemon.mount_guard import Footing
    from relight.supervisor.shapes import Record


class Parts:
    def __init__(
        self, footing: Footing, earlier: Record | None, signals: Iterable[int], *, foreground: bool
    ) -> None:
        self.footing, self.project = footing, footing.project
        self.is_first_of_life = earlier is None
        self.poller = select.poll()
        self.inbox = wakeup.Inbox(self.project, footing.life, self.poller, signals)
        self.ledger = Ledger(footing, earlier["runs"] if earlier else {}, foreground=foreground)
        self.exits = Exits(self.poller)
        self.runner = Runner(footing, self.ledger, self.exits, load_plan(self.project), self.inbox.nudge)
