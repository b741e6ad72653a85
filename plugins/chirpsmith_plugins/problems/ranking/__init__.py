"""Discover the statistic that ranks a matched-filter search's coincidences."""
