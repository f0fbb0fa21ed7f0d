"""What a distant Postgres costs: the same run on SQLite, and through a proxy that delays every packet.

python -m judge_pipeline_tests.benchmarks.database_latency [ROWS [WORKERS]]
"""

import asyncio
import contextlib
import json
import sys
import tempfile
import threading
import time

from judge_pipeline_tests.support import services
from judge_pipeline_tests.support.commands import run, write_rows
from judge_pipeline_tests.support.judge_server import JudgeServer

ROUND_TRIP = 0.05
MOST_SLOWDOWN = 1.2


def delaying_proxy(port):
    """Returns its own port. It lives as long as this process."""
    loop = asyncio.new_event_loop()

    async def relay(reader, writer):
        with contextlib.suppress(ConnectionError):
            while data := await reader.read(65536):
                loop.call_later(ROUND_TRIP / 2, writer.write, data)
        loop.call_later(ROUND_TRIP / 2, writer.close)

    async def serve(client_reader, client_writer):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(relay(client_reader, writer), relay(reader, client_writer))

    server = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return server.sockets[0].getsockname()[1]


def round_trip(url):
    with services.connected(url) as cursor:
        began = time.monotonic()
        for _ in range(10):
            cursor.execute("SELECT 1")
        return (time.monotonic() - began) / 10


def seconds(rows, address, flags):
    """The whole command: on a database that has no tables yet, and then for other rows."""
    took = []
    with JudgeServer(latency=1) as judge:
        env = judge.environment | {"JUDGE_DB_PATH": address}
        for worth in (5, 6):
            command = ("batch", "--input", write_rows("rows.jsonl", [worth] * rows), "--experiment", "latency", *flags)
            began = time.monotonic()
            run("llm-judge", *command, env=env)
            took.append(time.monotonic() - began)
    stored = json.loads(run("llm-judge", "experiments", "runs", "--json", env=env))
    assert sum(each["ok"] for each in stored) == judge.answered == 2 * rows
    return took


def main(rows=10_000, workers=None):
    flags = ["--workers", workers] if workers else []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), services.postgres() as postgres:
        distant = postgres.url.replace(f":{postgres.port}/", f":{delaying_proxy(postgres.port)}/")
        pairs = list(zip(seconds(rows, "runs.db", flags), seconds(rows, distant, flags), strict=True))
        print(f"{rows:,} rows, with Postgres {1000 * round_trip(distant):.0f} ms away")
        for name, (near, far) in zip(("First run", "Later run"), pairs, strict=True):
            print(f"{name}: {near:.1f} s on SQLite, {far:.1f} s on Postgres ({far / near - 1:+.1%})")
    sys.exit(any(far > MOST_SLOWDOWN * near for near, far in pairs))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
