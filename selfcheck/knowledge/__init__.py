"""Knowledge bases: finding the passages that bear on a claim."""
