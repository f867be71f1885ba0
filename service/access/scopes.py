"""What an API token can be allowed to do."""

from typing import Literal

Scope = Literal["events:write", "courses:read", "learners:read", "alerts:write"]
