"""Online bin packing: a check on a strategy that takes seconds and needs no physics."""
