"""Do the programs that use a technique score differently from those that do not?"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence

import attrs
import numpy as np
import scipy.stats

from chirpsmith.discovery.conversation import Message

FEWEST_ON_EACH_SIDE = 5
STAGES = ("input", "method", "decision")

_QUESTION = """\
```python
{source}```
List the techniques that this program uses in each of three stages: "input" (preparing its input), \
"method" (its main computation) and "decision" (forming its answer). Give each technique its usual \
textbook name, in at most three words. Reply with one JSON object, from each stage to a list."""


@attrs.frozen
class Impact:
    tags: Sequence[str]
    """Those that always occur together are one technique."""
    users: int
    median_with: float
    median_without: float
    effect: float
    """The rank-biserial correlation: 1 if every user beats every non-user, -1 if none does."""
    p_value: float
    """Of a two-sided Mann-Whitney test, after Holm's correction for all the techniques tested."""


def impacts(tags: Sequence[Collection[str]], fitness: Sequence[float]) -> list[Impact]:
    """Most significant first. Both arguments have an entry for each program."""
    users, together = defaultdict(list), defaultdict(list)
    for row, found in enumerate(tags):
        for tag in found:
            users[tag].append(row)
    for tag, rows in sorted(users.items()):
        if min(len(rows), len(tags) - len(rows)) >= FEWEST_ON_EACH_SIDE:
            together[tuple(rows)].append(tag)
    values, raw = np.array(fitness), []
    for members, names in together.items():
        using, others = values[list(members)], np.delete(values, members)
        test = scipy.stats.mannwhitneyu(using, others)
        effect = 2 * test.statistic / len(using) / len(others) - 1
        medians = float(np.median(using)), float(np.median(others))
        p_value = float(np.nan_to_num(test.pvalue, nan=1))
        raw.append(Impact(names, len(using), *medians, float(effect), p_value))
    raw.sort(key=lambda impact: impact.p_value)
    holm = np.maximum.accumulate([i.p_value * (len(raw) - rank) for rank, i in enumerate(raw)])
    return [attrs.evolve(i, p_value=min(float(p), 1.0)) for i, p in zip(raw, holm, strict=True)]


def question(source: str) -> tuple[Message, ...]:
    return (Message("user", _QUESTION.format(source=source)),)


def tags_in(reply: str) -> set[str] | None:
    """Each "stage: technique" of a model's answer; None if it is not the JSON asked for."""
    found = re.search(r"\{[^{}]*\}(?![^{]*\{)", reply)
    try:
        stages = json.loads(found[0] if found else "")
    except json.JSONDecodeError:
        return None
    lists = {stage: stages[stage] for stage in STAGES if isinstance(stages.get(stage), list)}
    words = ((stage, re.findall(r"\w+", str(t).lower())) for stage in lists for t in lists[stage])
    return {f"{stage}: {' '.join(parts)[:60]}" for stage, parts in words} if lists else None
