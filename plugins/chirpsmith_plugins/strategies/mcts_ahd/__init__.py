"""MCTS-AHD (arXiv:2501.08603)."""
