"""Reading English and Chinese text. No model and no I/O."""
