"""Training the sentence classifier and the NLI models, and fitting the verdict model."""
