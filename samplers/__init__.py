"""Talking to LLMs. Nothing here knows of claims."""

from selfcheck.samplers.anthropic import AnthropicSampler
from selfcheck.samplers.base import Reply, Request, Sampler
from selfcheck.samplers.fake import FakeSampler
from selfcheck.samplers.local import LocalSampler
from selfcheck.samplers.openai import OpenAISampler

__all__ = [
    "AnthropicSampler",
    "FakeSampler",
    "LocalSampler",
    "OpenAISampler",
    "Reply",
    "Request",
    "Sampler",
]
