"""Loading Hugging Face models, and the hardware that they run on."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from selfcheck.core import extras
from selfcheck.core.errors import ModelError, SelfCheckError, one_line
from selfcheck.core.events import logger
from selfcheck.core.progress import report
from selfcheck.core.tasks import process_lock

T = TypeVar("T")

REVISIONS = {
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli": "8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
}


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("SELFCHECK_CACHE_DIR") or Path(home) / "selfcheck")


def revision(name: str) -> object:
    """What tells one state of a model's files from another. The hub is not asked."""
    if (folder := Path(name).resolve()).is_dir():
        files = {str(file): file.stat() for file in folder.iterdir()}
        return {file: (stat.st_size, stat.st_mtime_ns) for file, stat in files.items()}
    if name in REVISIONS:
        return REVISIONS[name]
    from huggingface_hub import try_to_load_from_cache

    return try_to_load_from_cache(name, "config.json")


def download(name: str, file: str) -> Path:
    """One file of a default model. What is on disk needs no hub."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import disable_progress_bars

    if Path(name).is_dir():
        return Path(name, file)
    if isinstance(kept := try_to_load_from_cache(name, file, revision=REVISIONS[name]), str):
        return Path(kept)
    report(f"Loading {name}: downloading its {file}")
    with disable_progress_bars():
        return Path(hf_hub_download(name, file, revision=REVISIONS[name]))


def pretrained(name: str, read: Callable[..., T]) -> T:
    """Call `read` with the arguments for `from_pretrained`. What is on disk needs no hub."""
    from huggingface_hub import try_to_load_from_cache

    source = {"revision": REVISIONS.get(name), "trust_remote_code": False}
    # A graph is built from a few of a model's files. Given only those, the libraries would guess
    # at the rest, and tokenize wrongly.
    if name not in REVISIONS or try_to_load_from_cache(
        name, "tokenizer_config.json", revision=REVISIONS[name]
    ):
        with suppress(Exception):  # a missing file is reported in many ways
            return read(**source, local_files_only=True)
    report(f"Loading {name}: downloading it")
    return read(**source)


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Load one model at a time, and turn the many ways in which that fails into one error."""
    report(f"Loading {name}")
    # The libraries change process-wide state while they import and load.
    with process_lock("loading"):
        try:
            yield
        except SelfCheckError:
            raise
        except Exception as error:
            raise ModelError(
                f"Cannot load the model {name!r} ({one_line(error, 160)}). Check its name and "
                "the connection to huggingface.co, or give the path of a folder that holds it."
            ) from error


@contextmanager
def in_transformers(name: str) -> Iterator[None]:
    """The part of loading that needs transformers, which is kept quiet."""
    extras.needs("local", f"The model {name!r}", ModelError)
    from transformers.utils import logging

    hub: Any = logging
    had_bars, verbosity = hub.is_progress_bar_enabled(), hub.get_verbosity()
    hub.disable_progress_bar()
    hub.set_verbosity_error()
    try:
        yield
    finally:
        hub.set_verbosity(verbosity)
        if had_bars:
            hub.enable_progress_bar()


@cache
def gpu_signs() -> object:
    """Only torch knows whether it can use a GPU. It is slow to ask, and these say when to."""
    present = bool(shutil.which("nvidia-smi")) and os.environ.get("CUDA_VISIBLE_DEVICES") != ""
    if extras.installed("local"):
        return present, version("torch")
    if present:
        logger().warning("gpu_not_used", advice=extras.advice("local", "Using the GPU"))
    return None


def on_gpu() -> bool:
    return extras.installed("local") and placement()[0] == "cuda"


def placement() -> tuple[str, Any]:
    """The torch device, and the fastest type that it computes in natively.

    Never Apple's GPU: there, torch aborts the process when two threads run at once.
    """
    import torch

    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float32
    # Emulated bfloat16 is several times slower than float32.
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return "cpu", torch.bfloat16 if native else torch.float32
