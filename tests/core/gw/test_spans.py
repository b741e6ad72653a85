from hypothesis import given
from hypothesis import strategies as st

from chirpsmith.gw import spans

SPANS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=6)


def as_set(pairs):
    return {second for start, end in pairs for second in range(start, end)}


@given(SPANS, SPANS)
def test_spans_behave_as_sets_of_seconds(first, second):
    ours, theirs = spans.union(first), spans.union(second)
    assert spans.seconds(ours) == len(as_set(first))
    assert as_set(spans.subtract(ours, theirs)) == as_set(first) - as_set(second)
    assert as_set(spans.intersect(ours, theirs)) == as_set(first) & as_set(second)
