"""Settings for signing in."""

from pydantic import Field

from trustcast.course.options import Strict


class AccessOptions(Strict):
    email_links: bool = True  # `trustcast link` works either way
    link_minutes: int = Field(default=30, ge=1, le=7 * 24 * 60)
    session_hours: int = Field(default=12, ge=1, le=90 * 24)
    # No further link is sent while this many are waiting to be used.
    links_per_address: int = Field(default=3, ge=1)
    links_per_client: int = Field(default=200, ge=1)
