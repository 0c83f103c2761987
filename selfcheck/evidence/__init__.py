"""From the sources to the passages that a claim is held against. One file a source."""
