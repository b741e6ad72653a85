"""The search tree, and the winner's line through it."""

import base64
import gzip
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import matplotlib
import numpy as np
from matplotlib.colors import to_hex

from chirpsmith.discovery.stored import Candidate
from chirpsmith_plugins.studies.blocks import Explorer, Link, Section, Table
from chirpsmith_plugins.studies.subject import Subject

PACK = 50
"""Candidates are stored compressed, this many together, and unpacked on a click."""
_SHADES = 24
_LONGEST_LINEAGE = 40


def sections(subject: Subject) -> Iterator[Section]:
    if not subject.run.scored:
        return
    text = (
        "Click a program to see its idea, prompts and code. Depth runs downwards. Brighter "
        "programs rank higher, grey ones have no score, and the winner's ancestors are ringed."
    )
    yield Section("Search tree", [text, Explorer(_layout(subject), _packs(subject))])
    line = subject.lineage[-_LONGEST_LINEAGE:]
    rows = [
        (
            Link.to_candidate(c.number),
            c.operator,
            ", ".join(map(str, c.parents[1:])),
            f"{c.fitness:.5g}" if c.scored else c.status.value,
            c.idea,
        )
        for c in line
    ]
    table = Table(("Program", "Operator", "Also drew on", "Training fitness", "Idea"), rows)
    cut = [f"The last {len(line)} of {len(subject.lineage)}."] * (len(subject.lineage) > len(line))
    yield Section("Lineage", [*cut, table])


def _layout(subject: Subject) -> dict[str, Any]:
    """Positions in per cent of the width and height."""
    parents = {c.tree_parent for c in subject.run.candidates} | {c.number for c in subject.lineage}
    nodes = [c for c in subject.run.candidates if c.status != "note" or c.number in parents]
    across, widest = _across(nodes, subject.depths)
    depth = max(subject.depths[c.number] for c in nodes)

    def place(number: int | None) -> tuple[float, float]:
        level = 0 if number is None else subject.depths[number]
        return round(1 + 98 * across[number], 3), round(100 * (level + 0.4) / (depth + 0.8), 2)

    def edges(children: Sequence[Candidate]) -> str:
        ends = ((*place(c.tree_parent), *place(c.number)) for c in children)
        return "".join(
            f"M{x} {y}C{x} {(y + v) / 2:.2f} {u} {(y + v) / 2:.2f} {u} {v}" for x, y, u, v in ends
        )

    ranks = np.sort([c.fitness for c in subject.run.scored])
    shades = [to_hex(rgb) for rgb in matplotlib.colormaps["viridis"](np.linspace(0, 0.95, _SHADES))]
    ancestors = {c.number for c in subject.lineage}

    def shade(candidate: Candidate) -> str:
        share = np.searchsorted(ranks, candidate.fitness, "right") / len(ranks)
        return shades[round(share * (_SHADES - 1))] if candidate.scored else "#c4c9cf"

    on_top = sorted(nodes, key=lambda c: (c.number in ancestors, c.fitness))
    return {
        "nodes": [(c.number, *place(c.number), shade(c), c.number in ancestors) for c in on_top],
        "edges": edges(nodes),
        "line": edges(subject.lineage),
        "height": int(np.clip(46 * (depth + 1), 160, 640)),
        "radius": 5.5 if len(nodes) < 500 else 3.5,
        "zoom": max(2, widest // 50),
        "first": subject.winner.number if subject.winner else 0,
        "count": len(subject.run.candidates),
        "pack": PACK,
    }


def _across(
    nodes: Sequence[Candidate], depths: Sequence[int]
) -> tuple[dict[int | None, float], int]:
    """From 0 to 1, and the size of the widest level. Each is spread evenly, so no edges cross."""
    levels = defaultdict(list)
    for node in nodes:
        levels[depths[node.number]].append(node)
    across: dict[int | None, float] = {None: 0.5}
    for _, level in sorted(levels.items()):
        level.sort(key=lambda node: across[node.tree_parent])
        across |= {node.number: (place + 0.5) / len(level) for place, node in enumerate(level)}
    return across, max(map(len, levels.values()))


def _packs(subject: Subject) -> list[str]:
    calls, candidates = subject.run.calls(), subject.run.candidates

    def record(c: Candidate) -> dict[str, Any]:
        return attrs.asdict(c, recurse=False) | {
            "fitness": c.fitness if c.scored else None,
            "parent": c.parent,
            "calls": calls.get(c.number, []),
        }

    packs = (list(map(record, candidates[i : i + PACK])) for i in range(0, len(candidates), PACK))
    zipped = (gzip.compress(json.dumps(pack).encode(), 3, mtime=0) for pack in packs)
    return [base64.b64encode(pack).decode() for pack in zipped]
