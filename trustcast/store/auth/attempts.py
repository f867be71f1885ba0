"""Sign-ins under way at a provider or a platform. Any process can finish one, and only once.

An attempt may name a learner, so it is encrypted with a key from its `state`, which is not kept.
"""

import hmac
from base64 import urlsafe_b64encode
from datetime import timedelta
from typing import Literal

import msgspec
import sqlalchemy as sa
from cryptography.fernet import Fernet

from trustcast import clock
from trustcast.store.auth.sessions import digest, drop_expired, new_secret
from trustcast.store.tables import sign_in_attempts

Step = Literal["openid", "lti launch", "lti entry"]
_LIFETIME = timedelta(minutes=15)


class Attempt(msgspec.Struct, frozen=True):
    browser: str  # a hash of the cookie of the browser that began it
    nonce: str = msgspec.field(default_factory=new_secret)
    code_verifier: str = msgspec.field(default_factory=new_secret)
    next: str = "/"
    platform: str = ""
    message: str = ""  # a launch that has been verified


def begin(db: sa.Connection, step: Step, attempt: Attempt) -> str:
    """Return its `state`."""
    now, state = clock.now(), new_secret()
    drop_expired(db)
    sealed = _cipher(state).encrypt(msgspec.json.encode(attempt)).decode()
    row = {"digest": digest(state), "step": step, "expires_at": now + _LIFETIME, "sealed": sealed}
    db.execute(sa.insert(sign_in_attempts).values(row))
    return state


def use_up(db: sa.Connection, step: Step, state: str) -> Attempt | None:
    """Of two callers at once, only one gets the attempt."""
    this = sa.delete(sign_in_attempts).filter_by(digest=digest(state), step=step)
    valid = this.where(sign_in_attempts.c.expires_at > clock.now())
    sealed = db.scalar(valid.returning(sign_in_attempts.c.sealed))
    return msgspec.json.decode(_cipher(state).decrypt(sealed), type=Attempt) if sealed else None


def _cipher(state: str) -> Fernet:
    return Fernet(urlsafe_b64encode(hmac.digest(state.encode(), b"attempt", "sha256")))
