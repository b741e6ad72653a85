"""Places the banks that ship: python -m chirpsmith_plugins.pipelines.matched_filter.shipping"""

import numpy as np

from chirpsmith.parallel import parallel_map
from chirpsmith_plugins.pipelines.matched_filter import placement
from chirpsmith_plugins.pipelines.matched_filter.bank import COLUMNS, BankSettings, shipped_file

BANKS = (
    BankSettings("mlgwsc1", minimal_match=0.9),
    BankSettings("mlgwsc1"),
    BankSettings("bbh"),
)


def ship(settings: BankSettings) -> int:
    table = placement.place(settings.sources(), settings.generator(), settings.minimal_match)
    np.save(shipped_file(settings), np.array([table[n] for n in (*COLUMNS, "weight")], np.float32))
    return len(table["weight"])


if __name__ == "__main__":
    print(parallel_map(ship, BANKS, None, "Placing banks"))
