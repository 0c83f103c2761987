"""Checks the answers that pass through an application's own client."""
