"""From a response to statements that cover all of its visible text."""
