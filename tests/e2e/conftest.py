"""Fixtures shared by the end-to-end tests."""

import pytest

from harness import Skillrun
from netns import world  # noqa: F401


@pytest.fixture
def skillrun(tmp_path):
    return Skillrun(tmp_path)
