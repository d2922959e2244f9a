import pytest
from hypothesis import settings

from support import Box

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def box(tmp_path):
    made = Box(tmp_path)
    yield made
    made.close()
