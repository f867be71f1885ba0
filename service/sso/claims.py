"""What an OpenID provider's claims mean under the school's settings."""

from typing import Any

from service.sso import id_tokens
from service.sso.id_tokens import Claims
from service.sso.options import OpenIdOptions
from trustcast.store.auth.users import ROLES, StaffRole


def values(claims: Any, path: str) -> set[str]:
    """The values of a claim. Dots lead into nested claims, whose own names may hold dots."""
    if not isinstance(claims, dict):
        return set()
    if path in claims:
        found = claims[path] if isinstance(claims[path], list) else [claims[path]]
        return {each for each in found if isinstance(each, str)}
    outer = (name for name in claims if path.startswith(f"{name}."))
    return {each for name in outer for each in values(claims[name], path[len(name) + 1 :])}


def is_admitted(claims: Claims, options: OpenIdOptions) -> bool:
    return all(value in values(claims, name) for name, value in options.required_claims.items())


def vouched_address(claims: Claims, options: OpenIdOptions) -> str | None:
    address, verified = id_tokens.address(claims), id_tokens.is_verified(claims)
    if address and verified is None:
        verified = address.rpartition("@")[2] in options.trusted_domains
    return address if verified else None


def role(claims: Claims, options: OpenIdOptions) -> StaffRole | None:
    """The widest role that the claims give."""
    stated = values(claims, options.roles_claim) if options.roles_claim else set()
    return next((each for each in ROLES if stated & set(getattr(options.roles, each))), None)


def has_too_many_groups(claims: Claims, options: OpenIdOptions) -> bool:
    """Entra ID sends a pointer in place of the groups of someone who is in very many."""
    return bool(values(claims, f"_claim_names.{options.roles_claim}"))
