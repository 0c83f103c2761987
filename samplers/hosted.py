"""What the Anthropic and OpenAI samplers share: a client for each event loop, and its errors."""

import importlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from selfcheck.core.errors import ProviderError
from selfcheck.core.tasks import in_thread, loop_state
from selfcheck.samplers.failures import from_status, scrub
from selfcheck.samplers.prices import price


class HostedSampler(ABC):
    provider: str

    def __init__(
        self, model: str, *, api_key: str | None = None, base_url: str | None = None
    ) -> None:
        """The key in the environment is never sent to a `base_url` that is given here."""
        prefix = self.provider.upper()
        self.model, self.name = model, f"{self.provider}:{model}"
        self.base_url = base_url or os.environ.get(f"{prefix}_BASE_URL") or None
        self._key = (
            api_key or ("unset" if base_url else os.environ.get(f"{prefix}_API_KEY", ""))
        ).strip()

    @property
    def priced(self) -> bool:
        return price(self.name, 1, 1) is not None

    async def aclose(self) -> None:
        if (client := loop_state(self).pop("client", None)) is not None:
            await client.close()

    async def prepare(self) -> None:
        """Import the SDK and make a client, which would otherwise stall the event loop."""
        state = loop_state(self)

        def connect() -> None:
            if "client" not in state:
                state["client"] = self._connect(importlib.import_module(self.provider))
                price(self.name, 1, 1)

        if "client" not in state:
            await in_thread(connect, lane="connect")

    async def _client(self) -> Any:
        await self.prepare()
        return loop_state(self)["client"]

    @abstractmethod
    def _connect(self, sdk: Any) -> Any: ...

    def _no_key(self) -> ProviderError:
        variable = f"{self.provider.upper()}_API_KEY"
        return ProviderError(f"{self.name} needs an API key. Set {variable}.", code="auth")

    @contextmanager
    def _translated(self, client: Any) -> Iterator[None]:
        sdk, where = importlib.import_module(self.provider), scrub(client.base_url)
        cure = f"Check that the server is up, and {self.provider.upper()}_BASE_URL."
        try:
            yield
        except sdk.APIStatusError as error:
            # The cause is dropped because its text may echo the key.
            raise from_status(error, self.name, self._key) from None
        except sdk.APIConnectionError:
            message = f"Cannot reach {where} for {self.name}. {cure}"
            raise ProviderError(message, code="unreachable", retry_after=0) from None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # The SDKs do not validate a reply: HTML, {} and broken JSON all surface this way.
            message = f"{where} answered, but not with a chat reply (a web page, perhaps). {cure}"
            raise ProviderError(message, code="bad_reply") from error
