"""The `reevo` strategy."""

import math

from attrs import define, field

from chirpsmith.config import doc, within
from chirpsmith.discovery.records import Intent, Request, Result, Step
from chirpsmith_plugins.strategies.reevo import prompts
from chirpsmith_plugins.strategies.schedule import Schedule, Scheduled, require_operators

_OPERATORS = ("crossover", "mutation")


@define
class ReEvo(Scheduled):
    """A genetic algorithm, steered by hints on pairs of programs and by a long-term memory."""

    operators: tuple[str, ...] = field(
        default=_OPERATORS, metadata=doc("Which of crossover and mutation a generation uses.")
    )
    initial: int = field(
        default=30, validator=within(1), metadata=doc("Programs in the first population.")
    )
    population: int = field(
        default=10, validator=within(1), metadata=doc("Pairs to cross in each generation.")
    )
    mutation_rate: float = field(
        default=0.5,
        validator=within(0, 10),
        metadata=doc("Mutations of the best program in each generation, over the population."),
    )
    reflection: bool = field(default=True, metadata=doc("Ask for hints, and keep a memory."))
    knowledge: bool = field(default=True, metadata=doc("Show the problem's outside knowledge."))
    black_box: bool = field(
        default=False,
        metadata=doc("Cross only programs that beat the seed, and guess at the problem."),
    )
    _elite: Result = field(init=False, repr=False)
    _living: list[Result] = field(init=False, factory=list, repr=False)
    _hints: list[str] = field(init=False, factory=list, repr=False)
    _memory: str = field(init=False, default="", repr=False)

    def __attrs_post_init__(self) -> None:
        require_operators(self.operators, _OPERATORS)

    def _learn(self, result: Result) -> None:
        if result.request is None or result.fitness > self._elite.fitness:
            self._elite = result
        if result.request and result.score:
            self._living.append(result)
        if hint := result.notes.get("reflection"):
            self._hints.append(hint)
        self._memory = result.notes.get("memory") or self._memory

    def _search(self) -> Schedule:
        for _ in range(self.initial):
            yield self._request("sample", Intent.CREATE, [self._seed], prompts.SAMPLE)
        yield from self._wait()
        while True:
            pairs = self._pairs() if "crossover" in self.operators else []
            if pairs:
                yield from self._cross(pairs)
            count = math.floor(self.mutation_rate * self.population)
            count *= "mutation" in self.operators
            elite = self._elite
            # With no pair to cross, only a mutation can bring the population back to life.
            for _ in range(count if pairs else max(count, 1)):
                yield self._request("mutation", Intent.MUTATE, [elite], prompts.MUTATION)
            yield from self._wait()

    def _pairs(self) -> list[list[Result]]:
        """Uniform among the pairs that differ in fitness, each with its stronger program first."""
        floor = self._seed.fitness if self.black_box else -math.inf
        pool = {p.number: p for p in [*self._living, self._elite] if p.fitness > floor}.values()
        unequal = [[a, b] for a in pool for b in pool if a.fitness > b.fitness]
        rows = self._turn.rng.integers(len(unequal), size=self.population) if unequal else ()
        return [unequal[row] for row in rows]

    def _cross(self, pairs: list[list[Result]]) -> Schedule:
        self._living, self._hints = [], []
        steps = [prompts.HINT] * self.reflection + [prompts.CROSSOVER]
        for pair in pairs:
            yield self._request("crossover", Intent.CROSS, pair, *steps)
        yield from self._wait()
        if self.reflection:
            yield self._request("memory", None, [], prompts.REMEMBER)
            yield from self._wait()

    def _request(
        self, name: str, intent: Intent | None, parents: list[Result], *steps: Step
    ) -> Request:
        context = {
            "sample": self._turn.number,
            "knowledge": self.knowledge,
            "black_box": self.black_box,
            "hints": tuple(self._hints),
            "memory": self._memory,
        }
        under = parents[0].number if parents else None
        return Request(name, intent, under, tuple(parents), steps, context)
