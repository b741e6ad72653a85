"""A whole matched-filter search: bank, two passes of filtering, coincidence and ranking."""
