import os

import pytest
from support import ALWAYS_COLD, PORTABLE, Course


def pytest_runtest_setup(item):
    if PORTABLE and item.get_closest_marker("process_trees"):
        pytest.skip("the portable way refuses this, as test_systems.py shows")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def course(tmp_path):
    return Course(tmp_path)


@pytest.fixture(params=["cold"] if ALWAYS_COLD else ["warm", "cold"])
def start(request):
    """The flags for each way of starting the sides."""
    return ("--cold",) if request.param == "cold" else ()
