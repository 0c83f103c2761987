"""What a server's reason for ending a reply means."""

import re
from dataclasses import replace

from selfcheck.samplers.base import Reply
from selfcheck.samplers.failures import UnusableReply, scrub

_COMPLETE = re.compile(
    r"|none|null|stop(?:ped|_sequence|_token|_word)?|eo[st](?:_token)?|end(?:_turn|_of_\w+)?"
    r"|complete|completed|finish|finished|done|normal|tool_calls|function_call"
)
_CAPPED = re.compile(r"length|max_\w*tokens|context_window")
_FILTERED = re.compile(r"filter|refusal|safety|recitation|sensitive|prohibited|blocklist|guardrail")
_BROKEN = re.compile(r"error|fail|abort|cancel|interrupt|timeout|insufficient")


def finished(reply: Reply, reason: object, name: str) -> Reply:
    """The reply with its `finish`. It is whole only if the reason is known to say so."""
    said = str(reason).strip().lower()
    if _COMPLETE.fullmatch(said):
        return reply
    if _FILTERED.search(said):
        return replace(reply, finish="refused", interrupted=True)
    if _BROKEN.search(said):
        message = f"{name} broke off its reply ({scrub(reason)}). Try again later."
        raise UnusableReply(message, reply, code="server", retry=True)
    return replace(reply, finish="cut_off", interrupted=not _CAPPED.search(said))
