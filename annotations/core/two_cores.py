"""Sharing long work with a second process, which runs this module.

`multiprocessing` would run a script's main module again, and cannot start in a Celery worker.
"""

import gc
import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import chain, islice
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, TypeVar

from annotations.core.batches import batches, up_to

Item = TypeVar("Item")
Result = TypeVar("Result")

ON_ONE_CORE = 200
"""Shorter work is not worth the start of a process."""
BATCH = 16
BATCHES_AHEAD = 32
"""A fixed lead, so that what the caller does never depends on the helper's speed."""
PIPE_BYTES = 1 << 20
"""Room for a whole batch, because each read or write of a thread waits for the interpreter."""


def map_on_two_cores(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    weight: Callable[[Item], float] = lambda _: 1,
    batches_sent: int = 6,
) -> Iterator[Result]:
    """`map` for a pure function. Past the first items, a second process takes what it can.

    An item of weight 1 takes about a millisecond.
    """

    def received(batch: list[Item]) -> list[Result]:
        try:
            return list(pickle.load(helper.stdout))
        except Exception:
            # A fault of the function itself is raised again here.
            helper.kill()
            helper.stdout.close()
            return list(map(function, batch))

    rest = iter(items)
    yield from map(function, up_to(rest, ON_ONE_CORE, weight))
    if not (following := list(islice(rest, 1))):
        return
    command = [sys.executable, "-Pm", __name__]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(p for p in sys.path if isinstance(p, str))}
    pipes: Any = {"stdin": PIPE, "stdout": PIPE, "bufsize": PIPE_BYTES, "pipesize": PIPE_BYTES}
    try:
        helper: Any = Popen(command, env=env, stderr=DEVNULL, process_group=0, **pipes)
    except OSError:  # The system may refuse another process, or pipes of this size.
        yield from map(function, chain(following, rest))
        return
    waiting = deque[Future[list[Result]]]()
    sender, receiver = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
    # To flush what a dead helper left unread would raise, and hide the fault that ends the work.
    with helper, closing(helper.stdin.raw), sender, receiver:
        for batch in batches(chain(following, rest), BATCH, weight):
            if sum(not each.done() for each in waiting) < batches_sent:
                sender.submit(helper.stdin.write, pickle.dumps((function, batch)))
                sender.submit(helper.stdin.flush)
                waiting.append(receiver.submit(received, batch))
            else:
                waiting.append(Future())
                waiting[-1].set_result(list(map(function, batch)))
            if len(waiting) > BATCHES_AHEAD:
                yield from waiting.popleft().result()
        sender.submit(helper.stdin.close)
        yield from chain.from_iterable(each.result() for each in waiting)


if __name__ == "__main__":
    gc.set_threshold(20_000)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        function, batch = pickle.load(sys.stdin.buffer)
        pickle.dump(list(map(function, batch)), sys.stdout.buffer)
        sys.stdout.flush()
    os._exit(0)  # The caller would wait while everything is freed.
