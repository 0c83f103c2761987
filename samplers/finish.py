"""A reply's `finish`, from the server's reason for ending it."""

import re
from dataclasses import replace

from selfcheck.core.finish import COMPLETE, FILTERED
from selfcheck.samplers.base import Reply
from selfcheck.samplers.failures import UnusableReply, scrub

_CAPPED = re.compile(r"length|max_\w*tokens|context_window")
_BROKEN = re.compile(r"error|fail|abort|cancel|interrupt|timeout|insufficient")


def finished(reply: Reply, reason: object, name: str) -> Reply:
    """The reply with its `finish`. It is whole only if the reason is known to say so."""
    said = str(reason).strip().lower()
    if COMPLETE.fullmatch(said):
        return reply
    if FILTERED.search(said):
        return replace(reply, finish="refused", interrupted=True)
    if _BROKEN.search(said):
        message = f"{name} broke off its reply ({scrub(reason)}). Try again later."
        raise UnusableReply(message, reply, code="server", retry=True)
    return replace(reply, finish="cut_off", interrupted=not _CAPPED.search(said))
