"""Training the sentence classifier and the heads, and fitting the verdict model."""
