"""Programs edited on their syntax tree, with no language model."""
