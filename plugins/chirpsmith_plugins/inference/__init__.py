"""Parameter estimation: from strain and a GPS time to a posterior."""
