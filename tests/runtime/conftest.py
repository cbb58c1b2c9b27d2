import subprocess
import sys
import time

import platformdirs
import pytest


@pytest.fixture(scope="session")
def shared_cache():
    return platformdirs.user_cache_path("tenure")


@pytest.fixture
def python():
    """Starts a Python script as a real process, and kills it when the test ends."""
    started = []

    def start(script, *arguments):
        command = [sys.executable, "-u", "-c", script, *map(str, arguments)]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def wait_for():
    def wait(condition):
        deadline = time.monotonic() + 900
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return result

    return wait
