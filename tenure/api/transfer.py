from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request

from tenure.api.session import Session


def add_routes(app: FastAPI, open_session: Callable[[Request], Awaitable[Session]]) -> None:
    pass
