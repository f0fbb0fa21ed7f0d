"""The Redis at `JUDGE_BROKER_URL`, through which a run and its workers also show each other that they are alive."""

import contextlib
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from urllib.parse import parse_qsl, quote, urlencode

from judge_pipeline.engine.stores import Stores
from judge_pipeline.environment import environment
from judge_pipeline.errors import UserError
from judge_pipeline.store.address import split_credentials
from judge_pipeline.store.records import Run

MALFORMED = "JUDGE_BROKER_URL must be a URL such as redis://:password@host:6379/0, or rediss:// for TLS."
LOCATION = re.compile(r"((?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/\d*)?)(?:\?(.*))?")
OPTIONS = {"redis": set(), "rediss": {"ssl_cert_reqs", "ssl_ca_certs", "ssl_certfile", "ssl_keyfile"}}
TIMEOUT = "60"
UNACKED = "unacked_index"
"""Celery's sorted set of the messages that workers hold, by the time at which each was taken."""
ATTENDED = "judge_pipeline:attended:"
A_DAY = 86_400


def check_distributable(run: Run, stores: Stores) -> None:
    """Workers share nothing but Postgres, and each shard needs room for a request."""
    if not run.experiment or not stores.main(create=True).database.on_a_server:
        raise UserError(
            "With JUDGE_BROKER_URL, workers on other machines must find the run. "
            "Set `experiment`, and point JUDGE_DB_PATH at Postgres."
        )
    if run.settings.workers and run.settings.workers < run.settings.shards:
        raise UserError("The shards divide `workers` among them. Set at least as many `workers` as `shards`.")


class Broker:
    def __init__(self) -> None:
        import redis

        secret = environment().broker_url
        scheme, _, rest = (secret.get_secret_value() if secret else "").partition("://")
        user, password, location = split_credentials(rest, MALFORMED)
        found = LOCATION.fullmatch(location)
        options = dict(parse_qsl(found[2] or "")) if found else {}
        timeout = options.pop("visibility_timeout", TIMEOUT)
        known = scheme in OPTIONS and options.keys() <= OPTIONS[scheme]
        if not (found and known and re.fullmatch(r"[1-9][0-9]*", timeout)):
            raise UserError(MALFORMED)
        options = {"ssl_cert_reqs": "required"} | options if scheme == "rediss" else {}
        credentials = f"{quote(user, safe='')}:{quote(password, safe='')}@" if password else ""
        self.url = f"{scheme}://{credentials}{found[1]}?{urlencode(options)}".removesuffix("?")
        self.timeout = int(timeout)
        """Seconds of silence after which a worker, or a run, counts as dead."""
        self._label = f"{scheme}://{found[1]}"
        self._error = redis.RedisError
        try:
            self._client = redis.Redis.from_url(self.url, socket_timeout=10, socket_connect_timeout=10)
        except (ValueError, redis.RedisError):
            raise UserError(MALFORMED) from None

    @contextlib.contextmanager
    def attending(self, run_id: str) -> Iterator[Callable[[], None]]:
        """Show that this run waits for its steps, until the block ends or what it yields is called."""
        key, folder = ATTENDED + run_id, os.getcwdb()
        try:
            self._client.set(key, folder, ex=self.timeout)
        except self._error as error:
            raise UserError(f"Cannot use the broker at {self._label}: {error} Check JUDGE_BROKER_URL.") from None

        def withdraw() -> None:
            with contextlib.suppress(self._error):  # it expires anyway
                self._client.delete(key)

        with contextlib.ExitStack() as stack:
            stack.callback(withdraw)
            stack.enter_context(self.repeating(lambda: self._client.set(key, folder, ex=self.timeout)))
            yield stack.close

    def attended(self, run_id: str) -> str:
        """The folder in which the run was launched. Empty, if the run has gone."""
        return os.fsdecode(self._client.get(ATTENDED + run_id) or b"")

    def hold(self, delivery_tag: str) -> None:
        """Restart the clock after which Celery gives this message to another worker."""
        self._client.zadd(UNACKED, {delivery_tag: time.time()}, xx=True)

    def count_delivery(self, task_id: str) -> int:
        key = f"judge_pipeline:deliveries:{task_id}"
        self._client.set(key, 0, ex=A_DAY, nx=True)
        return self._client.incr(key)

    @contextlib.contextmanager
    def repeating(self, beat: Callable[[], object]) -> Iterator[None]:
        """In a thread, many times within each timeout."""
        done = threading.Event()

        def repeat() -> None:
            while not done.wait(min(1, self.timeout / 10)):
                with contextlib.suppress(self._error):
                    beat()

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
