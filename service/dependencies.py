"""What handlers take from a request."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from service.context import Context
from trustcast import limits


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"The body is over {limits.BODY_BYTES // 2**20} MiB")
    if int(request.headers.get("content-length", 0)) > limits.BODY_BYTES:
        raise too_large
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > limits.BODY_BYTES:
            raise too_large
    return bytes(body)


Current = Annotated[Context, Depends(_context)]
Body = Annotated[bytes, Depends(_body)]
