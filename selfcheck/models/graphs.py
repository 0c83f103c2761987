"""ONNX graphs: built once, kept in the cache folder, and run without torch.

A graph is one file, so that it is replaced in one step. It holds the vocabulary, the weights, the
nodes, a JSON object, the places of those last two, and a checksum.
"""

import io
import json
import mmap
import os
import platform
import struct
import weakref
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from filelock import FileLock

from selfcheck.core.digest import digest
from selfcheck.core.events import logger
from selfcheck.core.hub import cache_folder, gpu_signs, revision
from selfcheck.core.progress import report
from selfcheck.models import pruning
from selfcheck.models.heads import Array

# ONNX Runtime reports usage to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

MAX_TOKENS = 512
_Writer = Callable[[BinaryIO, str], tuple[bytes, dict[str, Any]]]
_PLACES, _CHECKSUM = struct.Struct("<QQ"), struct.Struct("<I")
_TRAILER = _PLACES.size + _CHECKSUM.size
_tokenizers: dict[str, Any] = {}


def kept(name: str, settings: object) -> "Graph | None":
    """The graph that an earlier start built, if it is whole."""
    with suppress(OSError, ValueError):
        path = _path(name, settings)
        pruning.mark(path)
        graph = Graph(path.open("rb"), path)
        pruning.prune(path.parent, Path(name).name)
        return graph
    return None


def build(name: str, settings: object, write: _Writer) -> "Graph":
    """Build a graph and keep it. Where the disk refuses, it lasts for this process."""
    report(f"Loading {name}: building its graph, which is kept for the next start")
    path = _path(name, settings)
    part = path.with_suffix(".part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        pruning.mark(path)
        pruning.prune(path.parent)
        with FileLock(path.with_suffix(".lock")):
            if graph := kept(name, settings):  # another process was first
                return graph
            try:
                with part.open("w+b") as file:
                    _write(file, path, write)
                part.replace(path)
            finally:
                part.unlink(missing_ok=True)
        return Graph(path.open("rb"), path)
    except OSError as error:
        logger().warning("graph_not_kept", model=name, cause=str(error))
    _write(memory := io.BytesIO(), path, write)
    return Graph(memory, path)


def _path(name: str, settings: object) -> Path:
    code = ("adapters", "bert", "building", "checkpoint", "deberta", "graphs")
    sources = [Path(__file__).with_stem(stem).read_bytes() for stem in code]
    cpu = platform.machine(), np.show_config(mode="dicts").get("SIMD Extensions")
    libraries = [version(library) for library in ("onnxruntime", "tokenizers")]
    key = digest(name, revision(name), settings, sources, libraries, cpu, gpu_signs(), length=16)
    return (cache_folder() / "graphs" / f"{Path(name).name}-{key}.graph").resolve()


def _write(file: BinaryIO, path: Path, write: _Writer) -> None:
    nodes, about = write(file, path.name)
    places = _PLACES.pack(file.tell(), file.tell() + len(nodes))
    file.write(nodes + json.dumps(about).encode() + places)
    file.write(_checksum(file, file.tell()))


def _checksum(file: BinaryIO, size: int) -> bytes:
    total = file.seek(0)
    for start in range(0, size, 2**20):
        total = zlib.crc32(file.read(min(2**20, size - start)), total)
    return _CHECKSUM.pack(total)


class Graph:
    """A pass takes one sequence and one core, so its numbers never depend on its batch."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file = file
        weakref.finalize(self, file.close)
        size = file.seek(0, os.SEEK_END)
        if size < _TRAILER or _checksum(file, size - _CHECKSUM.size) != file.read():
            raise ValueError(f"{path} is damaged")
        file.seek(size - _TRAILER)
        nodes_at, about_at = _PLACES.unpack(file.read(_PLACES.size))
        file.seek(nodes_at)
        nodes = file.read(about_at - nodes_at)
        about = json.loads(file.read(size - _TRAILER - about_at))
        self.labels: list[str] = about["labels"]
        self._table, self._limit = (about["shape"], about["dtype"]), min(about["limit"], MAX_TOKENS)
        self._tokenizer = tokenizer(about["tokenizer"], about["split_special"], about["cut"])
        self._session = session(nodes, file, path)

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[Any, list[Array]] | None]:
        """The tokens and the outputs of each pair, or None if it is too long."""
        encoded = [self._tokenizer.encode(first, second or None) for first, second in pairs]
        fitting = [i for i, tokens in enumerate(encoded) if len(tokens) <= self._limit]
        fitting.sort(key=lambda i: -len(encoded[i]))
        # A pool that outlived the batch would have no threads in a forked child.
        with ThreadPoolExecutor(cores(), "selfcheck-graph") as pool:
            outputs = {i: pool.submit(self._pass, encoded[i].ids) for i in fitting}
        return [(e, outputs[i].result()) if i in outputs else None for i, e in enumerate(encoded)]

    def _pass(self, ids: list[int]) -> Any:
        # Mapped anew each time, so that the rows once read do not stay in the process's memory.
        data = (
            self._file.getvalue()
            if isinstance(self._file, io.BytesIO)
            else mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        )
        rows = np.ndarray(*self._table, buffer=data)[ids].astype(np.float32)
        del data
        return self._session.run(None, {"tokens": rows})


def session(nodes: bytes, file: BinaryIO, path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Passes reuse the runtime's arena. With malloc, their tensors leave holes in the heap, and the
    # peak varies by hundreds of megabytes. The arena grows by doubling, so weights stay out of it.
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    options.enable_mem_pattern = False  # a plan for each length of text
    options.log_severity_level = 3
    if isinstance(file, io.BytesIO):
        data = file.getvalue()
        options.add_external_initializers_from_files_in_memory([path.name], [data], [len(data)])
    else:
        folder = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(folder, str(path.parent))
    return onnxruntime.InferenceSession(nodes, options, ["CPUExecutionProvider"])


def tokenizer(text: str, split_special: bool, cut: int | None) -> Any:
    """One takes much memory and time to load, and the models of a family have the same."""
    from tokenizers import Tokenizer

    if (key := digest(text, split_special, cut)) not in _tokenizers:
        loaded = Tokenizer.from_str(text)
        loaded.encode_special_tokens = split_special
        loaded.no_padding()
        loaded.enable_truncation(cut) if cut else loaded.no_truncation()
        _tokenizers[key] = loaded
    return _tokenizers[key]


@cache
def cores() -> int:
    """Those that this process may use, which in a container may be few of the machine's."""
    from joblib import cpu_count  # type: ignore[import-untyped]

    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdigit() and int(asked) else cpu_count(only_physical_cores=True)
