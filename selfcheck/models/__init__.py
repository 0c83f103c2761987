"""The local models: loaded once, on first use, and run off the event loop."""
