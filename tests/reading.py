"""What the tests of reading share."""

from types import SimpleNamespace

import brittlemap as bm


def table(source, **options):
    return bm.load_traces(source, references=False, **options)


def read(source, **options):
    """The traces and the rejected rows, as records."""
    traces = table(source, **options)
    rejected = [SimpleNamespace(**row) for row in traces.attrs["rejected"]]
    return list(traces.itertuples(index=False)), rejected
