"""ReEvo (arXiv:2402.01145)."""
