"""How deep a JSON text is nested, found without decoding it."""

import re

import numpy as np

from trustcast import limits

_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def looks_shallow(text: bytes) -> bool:
    """Quick, but brackets within strings can mislead it either way."""
    steps = text.translate(_DEPTH_STEPS, _NOT_BRACKETS)
    if len(steps) <= limits.NESTING:
        return True
    return bool(np.frombuffer(steps, np.int8).cumsum(dtype=np.int32).max() <= limits.NESTING)


def is_shallow(text: bytes) -> bool:
    few = text.count(b"{") + text.count(b"[") <= limits.NESTING
    return few or looks_shallow(_STRING.sub(b"", text))
