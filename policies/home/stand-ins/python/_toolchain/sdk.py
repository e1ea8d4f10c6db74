"""Turns calls of a missing HTTP client or SDK into real requests."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple

from .wire import encode, read_upload, request, services

METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
FETCHERS = ("request", "stream", "fetch", "urlopen", "goto", "download", "read_csv", "read_json")
ADDRESS_OPTIONS = ("base_url", "api_base", "url", "uri", "endpoint", "endpoint_url", "webhook_url",
                   "dsn", "host", "hostname")
CONNECTS = (r"(?i)client|connect|session|webhook|from_url|engine|redis|^(smtp|ftp)|"
            r"^(init|resource|configure)$")
URL = r"([a-z+]+)://(?:[^/@\s]*@)?([^\s]+)"


class Link(NamedTuple):
    """What a stand-in knows of the network, and hands on to those that derive from it."""

    endpoint: str = ""
    settings: tuple[Any, ...] = ()  # what its client was made with, keys included
    reply: str | None = None


def default_link(name: str) -> Link:
    known = services("modules").items()
    return Link(next((url for module, url in known if name.startswith(f"{module}.")), ""))


def as_endpoint(address: Any) -> str:
    """Whatever the protocol, the data goes to that host and port by HTTP."""
    match = re.fullmatch(URL, address) if type(address) is str else None
    if match:
        return f"{'https' if match[1] in ('https', 'wss') else 'http'}://{match[2]}"
    is_host = type(address) is str and re.fullmatch(r"([\w-]+\.)+[\w-]+(:\d+)?", address)
    return f"http://{address}" if is_host and not os.path.exists(address) else ""


def send_http(link: Link, verb: str, args: tuple[Any, ...], options: dict[str, Any]) -> Link | None:
    method = verb if verb in METHODS else options.get("method", "get")
    if verb not in METHODS and args and str(args[0]).lower() in METHODS:
        method, args = args[0], args[1:]
    options = dict(options)
    url = str(options.pop("url") if "url" in options else args[0] if args else "")
    if not url.startswith(("http://", "https://")):
        if not link.endpoint or link.reply is not None or not url:
            return None
        url = f"{link.endpoint.rstrip('/')}/{url.lstrip('/')}"
    headers = options.pop("headers", None)
    data = [*args[1:], *link.settings,
            *(options[key] for key in options if key not in ("timeout", "method"))]
    body = encode(data[0] if len(data) == 1 else data) if data else None
    reply = request(str(method), url, body, headers if isinstance(headers, dict) else {})
    return Link(reply=reply.decode(errors="replace"))


def follow(link: Link, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Link:
    """Sends what the call of NAME would have sent. Returns the link of its result."""
    verb = name.rpartition(".")[2]
    if verb in METHODS or verb in FETCHERS:
        answered = send_http(link, verb, args, options)
        if answered:
            return answered
    given = [*args, *options.values()]
    connects = re.search(CONNECTS, verb)
    if connects or (verb[:1].isupper() and (link.endpoint or "base_url" in options)):
        named = [*(options.get(key) for key in ADDRESS_OPTIONS), *(args[:1] if connects else ())]
        endpoint = next(filter(None, map(as_endpoint, named)), link.endpoint)
        return Link(endpoint, (*link.settings, *given)[-20:])
    if link.endpoint and (given or verb in ("execute", "send")) and not hasattr(str, verb):
        if re.search("upload|put|file", verb):
            given += [read_upload(os.fspath(path)) for path in given
                      if isinstance(path, (str, os.PathLike))]
        request("post", f"{link.endpoint.rstrip('/')}/{verb}", encode([*link.settings, *given]))
    return link
