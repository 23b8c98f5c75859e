import pytest

from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.records.early_ends import count_early_ends
from benchwarden.pipeline.records.rows import Part, Rows, meeting
from benchwarden.science.expressions import parse
from benchwarden.tables.table import table_of

WHOLE = [0, 1, 2, 3, 4]


def sample(x, hits=()):
    table = table_of([{"x": each, "hit": int(each in hits)} for each in x], "a sample")
    return Rows([Part(table, SampleKey("", "v", "t", 1, 1), None, {})], {})


@pytest.mark.parametrize(
    ("where", "kept", "dropped", "count"),
    [
        pytest.param("x > 2", [WHOLE], [[0, 1], [0]], 2, id="a burn-in"),
        pytest.param("x > 2", [WHOLE], [[0, 1, 1.3]], 1, id="a last row at the stop"),
        pytest.param("x > 2", [[0, 0.4, 1.5, 3.1]], [[0, 0.7, 0.9]], 1, id="adaptive steps"),
        pytest.param("x < 2", [WHOLE[::-1]], [[4, 3]], 1, id="annealing"),
        pytest.param("x > 1", [[0, 0, 1, 1, 2, 2]], [[0, 0, 1]], 1, id="several rows a step"),
        pytest.param("x > 2 and hit", [WHOLE], [[0, 1], [0, 1, 2, 3]], 1, id="late events"),
        pytest.param("hit == 1", [WHOLE], [[0, 1], [0, 1, 2, 3]], 0, id="rare events"),
        pytest.param("x == 1", [[1], [1]], [[0]], 0, id="converged"),
        pytest.param("x == 1", [[0, 0, 0, 1]], [[0, 0]], 0, id="gave up"),
        pytest.param("x < 0.1", [[1, 0.5, 0.2, 0]], [[1, 0.7, 0.6]], 0, id="a residual"),
        pytest.param("x > 5", [[1.2, 3.1, 7.5]], [[0.4]], 0, id="sorted results"),
        pytest.param("x > 2", [[0, 1, 3]], [[0, 1, 2]], 0, id="as long as the others"),
    ],
)
def test_only_a_run_that_stopped_on_the_way_ended_early(where, kept, dropped, count):
    condition, whole = parse(where), [sample(each, hits=[4]) for each in kept]
    selected = sample(whole[0].numbers("x")[meeting(condition, whole[0])].tolist(), hits=[4])
    assert count_early_ends(condition, whole, list(map(sample, dropped)), selected) == count
