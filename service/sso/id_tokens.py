"""Checking an ID token, which both OpenID Connect and an LTI launch bring."""

import logging
from functools import cache
from typing import Any

from authlib.oidc.core import IDToken
from fastapi import HTTPException
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from service.sso.remote import CachedDocument
from trustcast import limits
from trustcast.errors import InputError
from trustcast.store.auth import users

Claims = dict[str, Any]
# Public-key algorithms only, so that neither `none` nor a shared secret can sign.
_ALGORITHMS = [family + bits for family in ("RS", "PS", "ES") for bits in ("256", "384", "512")]
_REGISTRY = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
_LEEWAY_SECONDS = 60
log = logging.getLogger(__name__)


def refusal(cause: str) -> HTTPException:
    """For a fault of the protocol. `cause` is logged, so it must name nobody."""
    log.warning("Sign-in refused: %s", cause)
    return HTTPException(403, f"You could not be signed in: {cause}. Please start again.")


def verify(
    token: str, keys_url: str, issuer: str, client_id: str, nonce: str, access_token: str = ""
) -> Claims:
    """Its claims, if the issuer signed it for this client and this attempt, and it is current."""
    expected = {"client_id": client_id, "nonce": nonce, "access_token": access_token}
    try:
        signed = _decode(token, _keys(keys_url))
        claims = IDToken(signed.claims, signed.header, {"iss": {"value": issuer}}, expected)
        claims.validate(leeway=_LEEWAY_SECONDS)
    except JoseError as error:
        claim = getattr(error, "claim", None)
        cause = f"{error.error}, {claim}" if claim else error.error
        raise refusal(f"the token is not valid ({cause})") from None
    except (ValueError, TypeError):
        raise refusal("the token cannot be read") from None
    if not text(claims, "sub"):
        raise refusal("the token names nobody")
    return dict(claims)


def text(claims: Claims, name: str) -> str | None:
    """A claim, if it is text that can be stored."""
    value = claims.get(name)
    fits = isinstance(value, str) and 0 < len(value) <= limits.NAME_LENGTH and "\0" not in value
    return value if fits else None


def address(claims: Claims) -> str | None:
    """The address as it is stored, whether or not it is vouched for."""
    stated = text(claims, "email") or ""
    try:
        # Lower case turns some other letters into ASCII, and so into another person's address.
        return users.address(stated) if stated.isascii() or stated == stated.lower() else None
    except InputError:
        return None


def is_verified(claims: Claims) -> bool | None:
    """What the issuer says of the address, if anything. Entra ID says it in `xms_edov`."""
    stated = claims.get("email_verified", claims.get("xms_edov"))
    return None if stated is None else str(stated).lower() in ("true", "1")


def _decode(token: str, keys: CachedDocument[KeySet]) -> jwt.Token:
    try:
        return jwt.decode(token, keys.get(), registry=_REGISTRY)
    except InvalidKeyIdError:  # the issuer may have a new key
        return jwt.decode(token, keys.get(refresh=True), registry=_REGISTRY)


@cache
def _keys(url: str) -> CachedDocument[KeySet]:
    return CachedDocument(url, KeySet.import_key_set)
