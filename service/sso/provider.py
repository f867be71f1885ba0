"""The OpenID provider: discovery, and the authorization code flow with PKCE."""

from functools import cache, partial
from typing import Any

from authlib.integrations.requests_client import OAuth2Session, OAuthError
from authlib.oidc.discovery import get_well_known_url
from pydantic import BaseModel

from service.sso import id_tokens
from service.sso.claims import values
from service.sso.id_tokens import Claims, refusal
from service.sso.options import OpenIdOptions, SecureUrl
from service.sso.remote import TIMEOUT_SECONDS, CachedDocument, unavailable_on_failure
from trustcast.store.auth.attempts import Attempt

_ADDRESS_CLAIMS = ("email", "email_verified", "xms_edov")


class _Metadata(BaseModel):
    issuer: str
    authorization_endpoint: SecureUrl
    token_endpoint: SecureUrl
    jwks_uri: SecureUrl
    userinfo_endpoint: SecureUrl | None = None
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]


class Provider:
    def __init__(self, options: OpenIdOptions, redirect_uri: str) -> None:
        self._options, self._redirect_uri = options, redirect_uri
        self._metadata = _discovery(str(options.issuer)).get()
        self.issuer = self._metadata.issuer

    def authorization_url(self, state: str, attempt: Attempt, *, ask_again: bool) -> str:
        with self._client() as client:
            url, _ = client.create_authorization_url(
                self._metadata.authorization_endpoint,
                state,
                code_verifier=attempt.code_verifier,
                nonce=attempt.nonce,
                **({"prompt": "login"} if ask_again else {}),
            )
        return url

    def claims(self, code: str, attempt: Attempt) -> Claims:
        """Trade the code for what the provider says about the person."""
        metadata = self._metadata
        with self._client() as client:
            id_token, access_token = self._tokens(client, code, attempt.code_verifier)
            expected = self.issuer, self._options.client_id, attempt.nonce
            claims = id_tokens.verify(id_token, metadata.jwks_uri, *expected, access_token)
            if metadata.userinfo_endpoint and not self._is_complete(claims):
                with unavailable_on_failure(metadata.userinfo_endpoint):
                    response = client.get(metadata.userinfo_endpoint)
                    response.raise_for_status()
                    return _merged(claims, dict(response.json()))
        return claims

    def _tokens(self, client: OAuth2Session, code: str, code_verifier: str) -> tuple[str, str]:
        endpoint = self._metadata.token_endpoint
        with unavailable_on_failure(endpoint):
            try:
                tokens = client.fetch_token(endpoint, code=code, code_verifier=code_verifier)
            except OAuthError as error:
                raise refusal(f"the provider answered {error.error!r:.60}") from None
            return tokens["id_token"], tokens["access_token"]

    def _is_complete(self, claims: Claims) -> bool:
        """Some providers put only the subject in the ID token, and the rest in UserInfo."""
        wanted = filter(None, [self._options.roles_claim, *self._options.required_claims])
        return id_tokens.is_verified(claims) is not None and all(
            values(claims, name) for name in ("email", *wanted)
        )

    def _client(self) -> OAuth2Session:
        options, secret = self._options, self._options.client_secret.get_secret_value()
        basic = "client_secret_basic" in self._metadata.token_endpoint_auth_methods_supported
        method = "client_secret_basic" if basic else "client_secret_post"
        return OAuth2Session(
            options.client_id,
            secret or None,
            token_endpoint_auth_method=method if secret else "none",
            scope=list(dict.fromkeys(["openid", *options.scopes])),
            redirect_uri=self._redirect_uri,
            code_challenge_method="S256",
            default_timeout=TIMEOUT_SECONDS,
            leeway=0,
        )


def _merged(claims: Claims, user_info: Claims) -> Claims:
    """One document's word that an address is verified does not count for the other's address."""
    if user_info.get("sub") != claims["sub"]:
        raise refusal("the provider described another person")
    if "email" not in claims:
        claims = _without_address(claims)
    elif claims["email"] != user_info.get("email"):
        user_info = _without_address(user_info)
    return user_info | claims


def _without_address(claims: Claims) -> Claims:
    return {name: value for name, value in claims.items() if name not in _ADDRESS_CLAIMS}


@cache
def _discovery(issuer: str) -> CachedDocument[_Metadata]:
    return CachedDocument(get_well_known_url(issuer, external=True), partial(_metadata_of, issuer))


def _metadata_of(issuer: str, document: Any) -> _Metadata:
    metadata = _Metadata.model_validate(document)
    if metadata.issuer != issuer:
        raise ValueError(f"openid.issuer is {issuer}, but the provider's is {metadata.issuer}")
    return metadata
