"""Removing the graphs that nothing uses any more.

Other checkouts and releases share the folder, so a graph goes only when it has long lain unused.
A process that has it open loses nothing.
"""

import re
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

_UNUSED_SECONDS = 30 * 24 * 3600
_FILE = re.compile(r"(?P<model>.*)-[0-9a-f]{16}\.(graph|lock|part|used)")


def mark(graph: Path) -> None:
    """Note a use. In a file beside it, because a container would copy the graph to touch it."""
    with suppress(OSError):
        graph.with_suffix(".used").touch()


def prune(folder: Path, model: str | None = None) -> None:
    """Remove the unused graphs of `model`, or of every model.

    A start that builds nothing names its model, so an old image keeps all that was warmed.
    """
    graphs = defaultdict(list)
    for file in folder.glob("*"):
        if (named := _FILE.fullmatch(file.name)) and model in (None, named["model"]):
            graphs[file.stem].append(file)
    for files in graphs.values():
        with suppress(OSError):  # a read-only disk, or another process was first
            # Where nothing can leave a mark, or nothing does, the time of the last read tells.
            used = max(max(stat.st_atime, stat.st_mtime) for stat in map(Path.stat, files))
            if time.time() - used > _UNUSED_SECONDS:
                for file in files:
                    file.unlink()
