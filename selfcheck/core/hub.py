"""Loading Hugging Face models, and the hardware that they run on."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from selfcheck.core.errors import ModelError, SelfCheckError, one_line
from selfcheck.core.progress import report

# transformers changes process-wide state while it imports and loads.
_loading = threading.RLock()


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Load a model quietly, and turn the many ways in which that fails into one error."""
    report(f"Loading {name} (the first use downloads it)")
    with _loading:
        from transformers.utils import logging

        hub: Any = logging
        had_bars, verbosity = hub.is_progress_bar_enabled(), hub.get_verbosity()
        hub.disable_progress_bar()
        hub.set_verbosity_error()
        try:
            yield
        except SelfCheckError:
            raise
        except Exception as error:
            raise ModelError(
                f"Cannot load the model {name!r} ({one_line(error, 160)}). Check its name and "
                "the connection to huggingface.co, or give the path of a folder that holds it."
            ) from error
        finally:
            hub.set_verbosity(verbosity)
            if had_bars:
                hub.enable_progress_bar()


def placement() -> tuple[str, Any]:
    """The torch device, and the fastest type that it computes in natively."""
    import torch

    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    # Emulated bfloat16 is several times slower than float32.
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return "cpu", torch.bfloat16 if native else torch.float32
