"""What pipelines on whitened strain have in common."""

from abc import ABC, abstractmethod

from attrs import frozen

from chirpsmith.gw.conditioning import Conditioning, Whitened
from chirpsmith.gw.strain import Chunking, Segment
from chirpsmith.gw.triggers import Analysis, Triggers


@frozen
class WhitenedPipeline(ABC):
    conditioning: Conditioning = Conditioning()

    @property
    def chunking(self) -> Chunking:
        return self.conditioning.chunking

    def analyse(self, segment: Segment) -> Analysis:
        whitened = self.conditioning.whiten(segment)
        return Analysis(self.triggers(whitened), whitened.gates)

    @abstractmethod
    def triggers(self, whitened: Whitened) -> Triggers: ...
