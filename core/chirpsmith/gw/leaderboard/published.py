"""MLGWSC-1's results (Schäfer et al., PRD 107, 023021), each on a month of the challenge's data.

The figures at 1000 a month are read from the paper's plot, to 2 Mpc. The rest are from its table.
"""

from collections.abc import Mapping

RATES = (1.0, 10.0, 100.0, 1000.0)
"""False alarms a month."""

_DISTANCES: Mapping[int, Mapping[str, tuple[int, ...]]] = {
    1: {
        "PyCBC": (2492, 2551, 2687, 2848),
        "TPI FSU Jena": (2363, 2472, 2635, 2814),
        "Virgo-AUTh": (2116, 2318, 2512, 2704),
        "CNN-Coinc": (1002, 1045, 1372),
        "MFCNN": (779, 852, 1587),
    },
    2: {
        "PyCBC": (1544, 1600, 1720, 1859),
        "TPI FSU Jena": (1455, 1544, 1712, 1887),
        "Virgo-AUTh": (1242, 1410, 1609, 1814),
        "MFCNN": (449, 582, 1532),
        "CNN-Coinc": (374, 444, 554),
    },
    3: {
        "PyCBC": (1577, 1630, 1734, 1848),
        "TPI FSU Jena": (1488, 1578, 1728, 1897),
        "Virgo-AUTh": (1241, 1495, 1647, 1837),
        "cWB": (1252, 1360, 1462, 1541),
        "MFCNN": (356, 473, 885),
        "CNN-Coinc": (402, 468, 620),
    },
    4: {
        "PyCBC": (1544, 1610, 1722, 1842),
        "Virgo-AUTh": (1092, 1400, 1609, 1845),
        "cWB": (1229, 1332, 1407, 1454),
        "MFCNN": (650, 999, 1269, 1559),
        "CNN-Coinc": (0, 621, 961),
        "TPI FSU Jena": (0, 0, 258, 1732),
    },
}


def published_distances(dataset: int) -> dict[str, dict[float, int]]:
    """Each search's sensitive distance in Mpc, at those of `RATES` that it reached."""
    return {name: dict(zip(RATES, row, strict=False)) for name, row in _DISTANCES[dataset].items()}
