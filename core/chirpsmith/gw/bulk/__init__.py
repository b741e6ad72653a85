"""Long searches: chunks kept in a folder, worked on by independent jobs, and merged."""
