"""The numbers behind a run's report."""
