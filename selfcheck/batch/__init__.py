"""Resumable runs over prompt sets."""

from selfcheck.batch.frame import to_frame
from selfcheck.batch.runfile import read_run
from selfcheck.batch.runner import Progress, run_batch

__all__ = ["Progress", "read_run", "run_batch", "to_frame"]
