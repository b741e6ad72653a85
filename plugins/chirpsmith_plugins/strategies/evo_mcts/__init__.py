"""Evo-MCTS (arXiv:2508.03661)."""
