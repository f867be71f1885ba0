"""Canvas's signed payloads: the body is a JWT whose claims are the envelope."""

import re
from functools import lru_cache

import jwt
from fastapi import HTTPException

_JWT = re.compile(rb'\s*"?([\w-]++\.[\w-]++\.[\w-]*+)"?\s*')
_KEYS_SECONDS = 3600
_FETCH_SECONDS = 5


def payload(body: bytes, keys_url: str) -> bytes:
    """What a signed body holds, once it is verified. Any other body is returned as it is.

    Its age is not checked: Canvas sends an event again after an outage, and a repeat is harmless.
    """
    if not (signed := _JWT.fullmatch(body)):
        return body
    try:
        key = _keys(keys_url).get_signing_key_from_jwt(signed[1])
        content: bytes = jwt.PyJWS().decode(signed[1], key.key, algorithms=["RS256"])
    except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, ValueError):
        detail = "The keys at ingestion.canvas_keys_url cannot be fetched: try again"
        raise HTTPException(503, detail, {"Retry-After": "60"}) from None
    except jwt.PyJWTError:
        raise HTTPException(401, "The body is not signed with one of Canvas's keys") from None
    return content


@lru_cache
def _keys(url: str) -> jwt.PyJWKClient:
    return jwt.PyJWKClient(url, lifespan=_KEYS_SECONDS, timeout=_FETCH_SECONDS)
