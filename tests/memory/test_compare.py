import pytest
from hypothesis import given
from hypothesis import strategies as st

from relight.state.compare import OPPOSED, SAME, UNRELATED, UNSURE, Statement, related_pairs, relation

CASES = [
    (SAME, "Use pnpm, not npm", "use pnpm instead of npm."),
    (SAME, "Never deploy on Fridays", "Don't ever deploy on a Friday!"),
    (SAME, "The staging database listens on port 5433", "Staging database listens on port 5433."),
    (SAME, "Run the migrations before the deploy", "Always run migrations before deploying"),
    (SAME, "База данных работает на порту 5433", "база данных работает на порту 5433."),
    (OPPOSED, "The API listens on port 8000", "The API listens on port 9000"),
    (OPPOSED, "The API port is 8000", "The API port is now 9000"),
    (OPPOSED, "The cache is enabled in staging", "The cache is not enabled in staging"),
    (OPPOSED, "Always squash commits", "Never squash commits"),
    (OPPOSED, "Use pnpm, not npm", "Use npm, not pnpm"),
    (OPPOSED, "Prefer tabs over spaces", "Prefer spaces over tabs"),
    (OPPOSED, "The project uses Python 3.11", "The project uses Python 3.12"),
    (OPPOSED, "The deploy branch is main", "The deploy branch is release"),
    (OPPOSED, "Caching is enabled in production", "Caching is disabled in production"),
    (UNSURE, "Run the migrations before the deploy", "Run the migrations after the deploy"),
    (UNSURE, "Use Postgres for the orders", "Use MySQL for the orders"),
    (UNSURE, "We decided to use Postgres for the orders", "We decided to use MySQL for the orders"),
    (UNSURE, "Let's go with Redis for the queue", "Let's go with RabbitMQ for the queue"),
    (UNSURE, "The parser is slow", "The parser is recursive"),
    (UNSURE, "The worker needs the cache", "The cache needs the worker"),
    (UNRELATED, "Staging listens on port 8000", "Production listens on port 9000"),
    (UNRELATED, "Staging listens on port 8000", "Production listens on port 8000"),
    (UNRELATED, "Worker 1 runs on port 8000", "Worker 2 runs on port 8001"),
    (UNRELATED, "Nightly job 12 failed", "Nightly job 13 failed"),
    (UNSURE, "The deploy branch is main", "The deploy branch is protected"),
    (OPPOSED, "The tests take 30 seconds", "The tests take 90 seconds"),
    (SAME, "We decided to use Postgres for the orders", "Use Postgres for orders"),
    (UNRELATED, "The version of Node is pinned", "The version of Python is pinned"),
    (UNRELATED, "The port of worker 1 is fixed", "The port of worker 2 is fixed"),
    (UNRELATED, "Never push to main", "Never push to release"),
    (UNRELATED, "Use ruff for linting", "Use ruff for formatting"),
    (UNRELATED, "Invoices are in euros", "The logo is blue"),
]


@pytest.mark.parametrize(("expected", "one", "other"), CASES)
def test_relation(expected, one, other):
    assert relation(Statement(one), Statement(other)) == expected


def test_the_shortcut_finds_the_pairs_that_comparing_all_would():
    statements = [Statement(text) for case in CASES for text in case[1:]]
    every = [
        (earlier, later, found)
        for later in range(len(statements))
        for earlier in range(later)
        if (found := relation(statements[earlier], statements[later]))
    ]
    assert list(related_pairs(statements)) == every


WORDS = st.lists(st.sampled_from("not use the port 1 2 is cache , never for on before".split()), max_size=7)  # noqa: SIM905


@given(WORDS, WORDS)
def test_nothing_contradicts_itself(one, other):
    first, second = Statement(" ".join(one)), Statement(" ".join(other))
    assert relation(first, first) in (SAME, UNRELATED)
    assert (relation(first, second) == SAME) == (relation(second, first) == SAME)
