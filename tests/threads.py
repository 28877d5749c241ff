from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection


def in_threads(work, arguments):
    """Call `work` on every argument at the same moment, each on its own connection."""
    start = Barrier(len(arguments))

    def run(argument):
        try:
            start.wait()
            return work(argument)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(run, arguments))
