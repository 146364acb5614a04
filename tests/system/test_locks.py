"""A lock has one holder, however its waiters come and go."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from ledger.system import locks
from ledger.system.locks import FileLock


def test_a_crowd_takes_turns_without_polling_hard(tmp_path, monkeypatch):
    take, tries, inside = locks._take, [], []
    monkeypatch.setattr(locks, "_take", lambda descriptor: tries.append(1) or take(descriptor))
    first = FileLock(tmp_path / "lock")
    assert first.acquire(0)

    def enter(number):
        lock = FileLock(tmp_path / "lock")
        assert lock.acquire(100)
        inside.append(number)
        time.sleep(0.001)
        assert inside == [number]
        inside.clear()
        lock.release()

    with ThreadPoolExecutor(20) as pool:
        began, turns = time.monotonic(), pool.map(enter, range(20))
        time.sleep(0.5)
        first.release()
        assert len(list(turns)) == 20
    assert len(tries) < 20 * (12 + 20 * (time.monotonic() - began))


def test_a_wait_that_was_given_up_does_not_keep_the_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "_WORTH_A_QUEUE", 0)
    holder, waiter, later = (FileLock(tmp_path / "lock") for _ in range(3))
    before = set(threading.enumerate())
    assert holder.acquire(0)
    assert not waiter.acquire(0.05)
    holder.release()
    for thread in set(threading.enumerate()) - before:
        thread.join()
    assert later.acquire(0)
    later.release()
