"""A language model behind an OpenAI-compatible or an Anthropic endpoint."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tenure.errors import SetupError, Unavailable

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelMessage, ModelResponse
    from pydantic_ai.models import Model, ModelRequestParameters

# The providers' libraries would otherwise take an address and a key from variables that were set for another program.
_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_NO_KEY = "none"
_SECONDS = 120
_MAX_TOKENS = 4096


class LanguageModel:
    def __init__(self, choice: str, url: str | None = None, key: str | None = None) -> None:
        self._provider, _, self._name = choice.partition(":")
        if self._provider not in _URLS or not self._name.strip():
            raise SetupError(f"TENURE_LLM is {choice!r:.80}. Set it to openai:MODEL or anthropic:MODEL.")
        if not (url or key):
            raise SetupError("TENURE_LLM needs TENURE_LLM_KEY, or TENURE_LLM_URL for a server that takes no key.")
        self._url, self._key = url or _URLS[self._provider], key or _NO_KEY
        self._model: Model | None = None

    def _load(self) -> Model:
        if self._provider == "anthropic":
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            return AnthropicModel(self._name, provider=AnthropicProvider(base_url=self._url, api_key=self._key))
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        return OpenAIChatModel(self._name, provider=OpenAIProvider(base_url=self._url, api_key=self._key))

    async def request(
        self, messages: Sequence[ModelMessage], parameters: ModelRequestParameters | None = None
    ) -> ModelResponse:
        """Any failure is `Unavailable`. Its message holds nothing of the answer, which may repeat the key."""
        model = await self._loaded()
        from pydantic_ai.direct import model_request
        from pydantic_ai.exceptions import ModelHTTPError

        try:
            async with asyncio.timeout(_SECONDS):
                return await model_request(
                    model,
                    messages,
                    model_settings={"max_tokens": _MAX_TOKENS},
                    model_request_parameters=parameters,
                    instrument=False,
                )
        except ModelHTTPError as error:
            raise Unavailable(f"The language model answered with HTTP {error.status_code}.") from None
        except Exception as error:  # noqa: BLE001
            # What a server that is only roughly compatible sends can fail anywhere in the providers' libraries.
            raise Unavailable(f"The language model gave no usable answer ({type(error).__name__}).") from None

    async def ask(self, instructions: str, text: str) -> str:
        await self._loaded()
        from pydantic_ai.messages import ModelRequest

        return (await self.request([ModelRequest.user_text_prompt(text, instructions=instructions)])).text or ""

    async def _loaded(self) -> Model:
        # The imports take seconds.
        self._model = self._model or await asyncio.to_thread(self._load)
        return self._model
