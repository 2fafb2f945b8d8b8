import time

# Only a test that is failing waits this long. A crowded machine can take a minute to start a worker.
PATIENCE = 180.0


def wait_until(condition, what, timeout=PATIENCE):
    """Returns the condition's first true value, or fails the test at the deadline."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout:g} s for {what}"
        time.sleep(0.05)
    return value


def settles_at(expected, read, timeout=PATIENCE):
    """Waits until `read()` gives the expected value. A failure shows the last value that it gave."""
    deadline = time.monotonic() + timeout
    while (value := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert value == expected
