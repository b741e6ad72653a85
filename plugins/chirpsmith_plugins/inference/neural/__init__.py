"""Neural posterior estimation of masses and spins, made exact by importance weights."""
