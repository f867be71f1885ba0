"""Styles and scripts, all served from here. Each address changes with its file's content."""

import gzip
import hashlib
from functools import cache
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response

from service.presentation import charts

router = APIRouter()
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@cache
def _files() -> dict[str, Path]:
    own = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
    return own | {"plotly.js": charts.plotly_script(), "charts.js": charts.DRAW_SCRIPT}


@cache
def address(name: str) -> str:
    return f"/static/{name}?v={hashlib.sha256(_files()[name].read_bytes()).hexdigest()[:10]}"


@cache
def _compressed(name: str) -> bytes:
    return gzip.compress(_files()[name].read_bytes(), 5)


@router.get("/static/{name}")
def asset(name: str, request: Request) -> Response:
    if name not in _files():
        raise HTTPException(404)
    path = _files()[name]
    headers = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}
    if "gzip" not in request.headers.get("accept-encoding", ""):
        return Response(path.read_bytes(), 200, headers, _TYPES[path.suffix])
    headers["Content-Encoding"] = "gzip"
    return Response(_compressed(name), 200, headers, _TYPES[path.suffix])
