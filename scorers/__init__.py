"""Claims and evidence in, scores out. Nothing here knows of policy, files or the CLI."""

from selfcheck.scorers.base import Scorer, Task

__all__ = ["Scorer", "Task"]
