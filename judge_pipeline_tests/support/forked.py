"""`llm-judge` in a real process that is quick to start: a fork of one that has made the imports."""

import multiprocessing
import os
import sys
from contextlib import contextmanager
from importlib import import_module

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    ["judge_pipeline.cli.app", "judge_pipeline.cli.run", "judge_pipeline.judges.batches.bodies"]
)


@contextmanager
def forked(*arguments, constants=()):
    """`constants` has a module, a name and a value for each constant to change."""
    process = FORKS.Process(target=_run, args=(list(map(str, arguments)), dict(os.environ), os.getcwd(), constants))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def _run(arguments, environment, folder, constants):
    from judge_pipeline.cli.main import invoke

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    for module, name, value in constants:
        setattr(import_module(module), name, value)
    sys.exit(invoke(arguments))
