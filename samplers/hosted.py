"""What the Anthropic and OpenAI samplers share: clients, refused settings, prices and errors."""

import importlib
import inspect
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from selfcheck.core.case import text_of
from selfcheck.core.errors import InputError, ProviderError
from selfcheck.core.tasks import in_thread, loop_state
from selfcheck.samplers.base import Reply, Request, resending
from selfcheck.samplers.failures import custom_headers, error_in, from_body, from_status, scrub
from selfcheck.samplers.prices import list_price, rates
from selfcheck.samplers.refusals import blamed

Body = dict[str, Any]
Setting = tuple[str, str]

# Thinking is on by default and counts against the cap, so a small one can leave no text.
MAX_TOKENS = 8192


def setting(name: str, value: Any = None) -> Setting:
    """A model that refuses one temperature may take another."""
    return name, str(value) if name == "temperature" else ""


class HostedSampler(ABC):
    provider: str
    _resource: str
    """The client's attribute that chats."""
    _sdk_error: str
    """The name of the SDK's base exception."""
    _essential: tuple[str, ...]
    """The fields of a request that are never left out."""
    _read_share: float
    """What a cache read costs, as a share of the price of input."""
    _refused: frozenset[Setting] = frozenset()

    def __init__(
        self,
        model: str,
        *,
        api_key: str | None = None,
        base_url: str | None = None,
        client: Any = None,
        price: Sequence[float] | None = None,
    ) -> None:
        """No secret of the environment is sent to a `base_url` that is given here.

        `client` is your own async client of the provider's SDK, and is never closed. `price` is in
        US dollars a million tokens: input, output, and optionally cache read and cache write.
        """
        prefix = self.provider.upper()
        self.model, self.name = model, f"{self.provider}:{model}"
        self._rates = None if price is None else rates(price, self._read_share)
        self._given, self._elsewhere = client, bool(base_url)
        self.base_url = base_url or os.environ.get(f"{prefix}_BASE_URL") or None
        self._key = (
            api_key or ("unset" if base_url else os.environ.get(f"{prefix}_API_KEY", ""))
        ).strip()
        if client is not None:
            if api_key or base_url:
                raise InputError("A client has its own key and base URL. Pass it, or them.")
            self._adopt(client)

    def _adopt(self, client: Any) -> None:
        if not hasattr(client, self._resource) or not inspect.iscoroutinefunction(
            getattr(client, "close", None)
        ):
            raise InputError(
                f"{self.name} needs an async client of the {self.provider} package, whose name"
                f" starts with Async, not {type(client).__name__}."
            )
        usual = client.base_url.host == f"api.{self.provider}.com"
        self.base_url = None if usual else str(client.base_url).rstrip("/")
        self._key = str(getattr(client, "api_key", None) or "")

    async def sample(self, request: Request) -> Reply:
        """Sends the request, and again without each setting that the server refuses."""
        client, suspects = await self.client(), set[Setting]()
        with self.translated(client):
            while True:
                refused = self._refused | suspects
                body = self._marked(self._body(request, refused), request, refused)
                try:
                    data = await self._create(client, body)
                    break
                except importlib.import_module(self.provider).APIStatusError as error:
                    prompt = "\n".join(map(text_of, request.messages))
                    if not (
                        name := blamed(error.status_code, error.body, self._options(body), prompt)
                    ):
                        raise
                    suspects.add(setting(name, body[name]))
                    if count := resending.get():
                        await count()
            self._refused |= suspects  # only now is it known that they were the cause
            return self.read(data, self.sent(body))

    def learn(self, status: int | None, error: Any, sent: dict[str, Any]) -> bool:
        """Whether an error in a batch refuses a setting, which is then no longer sent."""
        if name := blamed(status or 0, error, self._options(sent)):
            self._refused |= {setting(name, sent[name])}
        return name is not None

    def _options(self, body: Body) -> dict[str, Any]:
        return {name: value for name, value in body.items() if name not in self._essential}

    def body(self, request: Request) -> Body:
        """The request as the API takes it."""
        return self._body(request, self._refused)

    @abstractmethod
    def _body(self, request: Request, refused: Collection[Setting]) -> Body: ...

    @abstractmethod
    def _marked(self, body: Body, request: Request, refused: Collection[Setting]) -> Body:
        """The body with what tells the provider which of its prefixes to cache."""

    @abstractmethod
    async def _create(self, client: Any, body: Body) -> Any: ...

    @abstractmethod
    def sent(self, body: Body) -> dict[str, Any]:
        """The generation settings in a body."""

    @abstractmethod
    def prefixes(self, request: Request) -> list[str]:
        """Names for the starts of the prompt that the provider will cache."""

    @abstractmethod
    def _reply(self, data: Body, sent: dict[str, Any]) -> Reply: ...

    def read(self, data: Any, sent: dict[str, Any]) -> Reply:
        """The API's reply, as an SDK's object or as JSON. Some servers put an error in a 200."""
        if isinstance(data, list) and data:
            data = data[0]
        if hasattr(data, "model_dump"):
            data = data.model_dump(warnings=False)
        if data.get("error"):
            raise self.failure(error_in(data))
        return self._reply(data, sent)

    def failure(self, body: Any, status: int | None = None) -> ProviderError:
        return from_body(body, self.name, self._key, status=status, host=self.base_url or "")

    def cost(
        self,
        input_tokens: int | None,
        output_tokens: int | None,
        read: int = 0,
        written: int = 0,
        hour: int = 0,
    ) -> float | None:
        """The last three are parts of the input, as for `list_price`."""
        if input_tokens is None or output_tokens is None:
            return None
        if self._rates is None:
            return list_price(self.name, input_tokens, output_tokens, read, written, hour)
        counts = max(input_tokens - read - written, 0), output_tokens, read, written - hour, hour
        return sum(count * rate for count, rate in zip(counts, self._rates, strict=True))

    def most_cost(self, request: Request) -> float | None:
        """What a request that cannot be called back is reckoned at."""
        size = len(json.dumps(self.body(request)))
        return self.cost(size // 2, request.max_tokens or MAX_TOKENS)

    @property
    def priced(self) -> bool:
        return self.cost(1, 1) is not None

    async def aclose(self) -> None:
        client = loop_state(self).pop("client", None)
        if client is not None and self._given is None:
            await client.close()

    async def prepare(self) -> None:
        """Import the SDK and make a client, which would otherwise stall the event loop."""
        state = loop_state(self)

        def connect() -> None:
            if "client" not in state:
                # Retries and timeouts are ours, in one layer.
                options: dict[str, Any] = {"max_retries": 0, "timeout": None}
                if self._given is None:
                    sdk = importlib.import_module(self.provider)
                    client = self._connect(sdk, default_headers=self._headers(sdk), **options)
                else:
                    client = self._given.with_options(**options)
                getattr(client, self._resource)  # imported on first use
                self.cost(1, 1)
                state["client"] = client

        if "client" not in state:
            await in_thread(connect, lane="connect")

    async def client(self) -> Any:
        await self.prepare()
        return loop_state(self)["client"]

    @abstractmethod
    def _connect(self, sdk: Any, **options: Any) -> Any: ...

    def _headers(self, sdk: Any) -> dict[str, Any]:
        """Overrides for the headers that the SDK would take from the environment."""
        names = [*custom_headers(self.provider.upper()), "OpenAI-Organization", "OpenAI-Project"]
        return {
            name: f"Bearer {self._key}" if name.lower() == "authorization" else sdk.omit
            for name in (names if self._elsewhere else ())
        }

    def _no_key(self) -> ProviderError:
        variable = f"{self.provider.upper()}_API_KEY"
        return ProviderError(f"{self.name} needs an API key. Set {variable}.", code="auth")

    @contextmanager
    def translated(self, client: Any) -> Iterator[None]:
        """Raises the SDK's errors as ours."""
        sdk, where = importlib.import_module(self.provider), scrub(client.base_url)
        cure = f"Check that the server is up, and {self.provider.upper()}_BASE_URL."
        unreachable = ProviderError(
            f"Cannot reach {where} for {self.name}. {cure}", code="unreachable", retry_after=0
        )
        try:
            yield
        except sdk.APIStatusError as error:
            # The cause is dropped because its text may echo the key.
            raise from_status(error, self.name, self._key) from None
        except (sdk.APIConnectionError, importlib.import_module("httpx2").TransportError):
            raise unreachable from None
        except getattr(sdk, self._sdk_error) as error:
            message = f"The client of {self.name} failed: {scrub(error, self._key)}"
            raise ProviderError(message, code="rejected") from None
        except RuntimeError as error:
            # A user's client may hold a connection of an event loop that has ended.
            if "Event loop is closed" in str(error):
                raise unreachable from None
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # The SDKs do not validate a reply: HTML, {} and broken JSON all surface this way.
            message = f"{where} answered, but not with a chat reply (a web page, perhaps). {cure}"
            raise ProviderError(message, code="bad_reply") from error
