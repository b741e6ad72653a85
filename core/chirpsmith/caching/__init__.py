"""The cache: work that is done once, and kept for as long as there is room."""

from chirpsmith.caching.entries import cache_folder
from chirpsmith.caching.filling import cached, leased
from chirpsmith.caching.keys import code_key, file_key, package_key

__all__ = ["cache_folder", "cached", "code_key", "file_key", "leased", "package_key"]
