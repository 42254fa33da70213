import itertools

import pytest

from trajllm_graph.export import export


@pytest.fixture
def exported(tmp_path):
    """Export a run, and return the file."""
    count = itertools.count()

    def write(run, format, suffix=".csv", **options):
        return export(run, format, tmp_path / f"{next(count)}{suffix}", **options).path

    return write


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A weekend on which the clocks go back, in a city whose names and credit are formulas and markup."""
    from dataclasses import replace

    import trajllm_graph as tg

    tokyo = tg.load_city("tokyo")
    places = tokyo.places.iloc[::10].reset_index(drop=True)
    names = ['=HYPERLINK("x"),\n"y"', "+1", "-2+3", "@SUM(A1)", "\t=1", " =1", "喫茶 <b>&"]
    places = places.assign(name=[names[row % len(names)] for row in places.index], place_id="=" + places["place_id"])
    city = replace(tokyo, places=places, timezone="Europe/Helsinki", credits=('© A & "B" --> <c>\n\x07',))
    out = tmp_path_factory.mktemp("awkward") / "run"
    return tg.simulate(city, agents=60, days=3, start="2025-10-24", journal=0, out=out)
