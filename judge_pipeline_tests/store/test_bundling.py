import pytest

from judge_pipeline.errors import RunStopped
from judge_pipeline.judges.questions import Judgment
from judge_pipeline.scorers.protocol import Score
from judge_pipeline.store import bundling, tables
from judge_pipeline.store.ledger import Line
from judge_pipeline.store.records import Outcome
from judge_pipeline.store.statements import insert_many
from judge_pipeline.store.store import Store
from judge_pipeline_tests.support.factories import make_run
from judge_pipeline_tests.support.services import sql

AWKWARD = "100% of %s; COMMIT; -- it's %(text)s \\"


def keep(connection, *positions):
    for position in positions:
        insert_many(connection, tables.texts, tables.texts.c.keys(), [("run", position, AWKWARD)])


def test_saving_takes_one_round_trip_and_claiming_three(postgres):
    def round_trips(work, *arguments):
        before = len(postgres.log)
        work(*arguments)
        return postgres.log[before:].count("statement: ")

    url = postgres.new_database()
    sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET log_statement = 'all'")
    with Store(url) as store:
        line = Line("line", store.runs.launch(make_run()).id)
        finished = Outcome(0, "", "", "")._replace(scores=[Score("quality", 0, 1)])
        assert round_trips(store.ledger.claim, line, [["key"]], None, lambda _: False) == 3
        assert round_trips(store.ledger.save, line, [Judgment("key", {}, "judge", "")], [finished]) == 1
        assert list(store.judgments.find(["key"])) == ["key"]


@pytest.mark.parametrize("most_held", [bundling.MOST_HELD, 200])
def test_a_transaction_is_saved_whole_or_not_at_all(store, monkeypatch, most_held):
    def interrupted(connection):
        keep(connection, *range(5))
        raise KeyboardInterrupt

    monkeypatch.setattr(bundling, "MOST_HELD", most_held)
    with pytest.raises(KeyboardInterrupt):
        store.database.write(interrupted)
    with pytest.raises(RunStopped, match=r"(?i)unique"):
        store.database.write(lambda connection: keep(connection, 5, 6, 7, 8, 5))
    store.database.write(lambda connection: keep(connection, 9))
    assert list(store.texts.load("run", range(10))) == [(9, AWKWARD)]


def test_a_transaction_reads_what_it_has_written(store):
    def write_and_read(connection):
        keep(connection, 1, 2)
        return connection.execute(tables.texts.select()).all()

    assert len(store.database.write(write_and_read)) == 2
