"""What a server's reason for ending a reply means."""

import re

COMPLETE = re.compile(
    r"|none|null|stop(?:ped|_sequence|_token|_word)?|eo[st](?:_token)?|end(?:_turn|_of_\w+)?"
    r"|complete|completed|finish|finished|done|normal|tool_calls|tool_use|function_call"
)
FILTERED = re.compile(r"filter|refusal|safety|recitation|sensitive|prohibited|blocklist|guardrail")
