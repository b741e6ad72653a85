"""Detection pipelines."""
