"""Problems for discovery."""
