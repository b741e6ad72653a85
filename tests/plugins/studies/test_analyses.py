import math
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.stats
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from chirpsmith.errors import SettingsError
from chirpsmith_plugins.studies.analyses import code, phases, techniques
from chirpsmith_plugins.studies.analyses.diversity import diversity, embedded

RANK = "import numpy as np\ndef rank(f):\n    loud = f['snr'] ** 2.0\n    return np.log1p(loud)\n"
RESTYLED = '''import numpy as np

def rank(f):
    """Another style."""
    power = f["snr"]**2.0  # loudness
    return np.log1p(power)
'''
OTHER = "def rank(f):\n    for site in 'hl':\n        yield sorted(f[f'chisq_{site}1'])\n"


def lengths(sources):
    return [[len(source), source.count("#") + 1] for source in sources]


@pytest.mark.parametrize("offset", [0, -1000])
def test_a_transition_makes_a_tenth_of_the_whole_gain(offset):
    fitnesses = [100, 104, 90, None, 150, 155, 150, 200]
    run = [
        SimpleNamespace(number=n, scored=f is not None, fitness=(f or 0) + offset)
        for n, f in enumerate(fitnesses)
    ]
    assert [c.number for c in phases.new_bests(run)] == [0, 1, 4, 5, 7]
    assert [c.number for c in phases.transitions(run, 0.1)] == [4, 7]


def test_the_embedding_ignores_style_and_sees_method():
    first, restyled, other = map(code.vector, (RANK, RESTYLED, OTHER))
    assert first @ restyled == pytest.approx(1) and first @ other < 0.7


def test_a_users_embedding_gets_normalised_code():
    sources = [RANK, RESTYLED]
    vectors = embedded(sources, f"{__name__}:lengths")
    assert vectors[0].tolist() == vectors[1].tolist()
    with pytest.raises(SettingsError, match="cannot be imported"):
        embedded(sources, "nowhere:embed")
    with pytest.raises(SettingsError, match="row for each"):
        embedded(sources, "builtins:len")


def test_the_shannon_index_is_the_entropy_of_the_clusters():
    directions = np.eye(3)[[0, 0, 0, 0, 1, 1, 2, 2]]
    vectors = directions + np.random.default_rng(0).normal(0, 0.02, directions.shape)
    assert diversity(vectors).shannon == pytest.approx(1.5 * math.log(2))


def test_cdi_is_the_entropy_of_the_minimum_spanning_tree():
    vectors = np.random.default_rng(0).normal(size=(40, 6))
    found, edges = diversity(vectors), minimum_spanning_tree(cdist(vectors, vectors)).data
    assert found.cdi == pytest.approx(scipy.stats.entropy(edges))
    assert found.relative_cdi == pytest.approx(found.cdi / math.log(39))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_copies_of_one_program_have_no_diversity(count):
    found = diversity(np.ones((count, 3)))
    assert (found.shannon, found.cdi, found.relative_cdi) == (0, 0, 0)


def test_tags_from_the_syntax_tree():
    assert code.tags(RANK) == {"snr", "log1p()"}
    assert code.tags(OTHER) == {"a loop", "sorted()", "chisq_*1"}


def test_one_real_technique_stands_out_among_many_idle_ones():
    rng = np.random.default_rng(0)
    uses = rng.random((200, 60)) < 0.4
    fitness = rng.normal(size=200) + uses[:, 0]
    tags = [
        {f"t{n}" for n in np.flatnonzero(row)} | ({"twin"} if row[0] else {"rare"}) for row in uses
    ]
    tags = [found - {"rare"} if row > 5 else found for row, found in enumerate(tags)]
    real, *idle = techniques.impacts(tags, fitness)
    using, others = fitness[uses[:, 0]], fitness[~uses[:, 0]]
    assert real.tags == ["t0", "twin"] and len(idle) == 59
    assert real.effect == pytest.approx(np.sign(using[:, None] - others).mean())
    assert real.p_value == pytest.approx(60 * scipy.stats.mannwhitneyu(using, others).pvalue)
    assert min(impact.p_value for impact in idle) > 0.05


@pytest.mark.parametrize(
    ("reply", "tags"),
    [
        ('Sure.\n```json\n{"input": ["Tukey-window"], "method": []}\n```', {"input: tukey window"}),
        ("I cannot say.", None),
        ('{"input": "none"}', None),
    ],
)
def test_tags_from_a_model(reply, tags):
    assert techniques.tags_in(reply) == tags
