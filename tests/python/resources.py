"""Watches what a process holds, and interrupts it."""

import contextlib
import gc
import os
import signal
import threading
from pathlib import Path

import pytest


def _held():
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd")), pages * 4096


def assert_flat(action, times):
    """Repeating `action` must take no more threads, descriptors or memory."""
    for _ in range(times // 10):
        action()
    threads, descriptors, memory = _held()
    for _ in range(times):
        action()
    after = _held()
    assert after[0] <= threads + 3  # A thread that was joined may stay listed for a moment.
    assert after[1] <= descriptors
    assert after[2] <= memory + (16 << 20)


@contextlib.contextmanager
def ended_by_ctrl_c(once=lambda: True):
    """The block must end because of a SIGINT, which is sent a moment later, and `once()` holds."""
    ended = threading.Event()

    def interrupt():
        while not ended.wait(0.2):
            if once():
                os.kill(os.getpid(), signal.SIGINT)
                return

    # A shell starts background jobs with SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        ended.set()
        signal.signal(signal.SIGINT, previous)
