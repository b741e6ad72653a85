"""The search for programs. It knows nothing of gravitational waves."""
