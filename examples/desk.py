"""A small case desk on Trisect. The same code serves a SQLite file or a postgresql:// URL.

    TRISECT_LOG=loans.db uvicorn --factory --app-dir examples desk:from_environment

It believes the X-User header, so put it behind whatever signs your users in.
"""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, Literal

from fastapi import Body, FastAPI, Header, Query, Request
from fastapi.responses import JSONResponse

import trisect

FACTS = ("opened", "revised", "migrated_in", "migrated_out", "withdrawn")
STATUS = {trisect.NotFound: 404, trisect.InvalidInput: 422, trisect.Conflict: 409, trisect.LogError: 503}
Key = Annotated[str, Header(alias="Idempotency-Key")]
User = Annotated[str, Header(alias="X-User")]
Json = dict[str, Any]


def status_for(error: trisect.TrisectError) -> int:
    for kind, status in STATUS.items():  # NotFound comes first, because it is an InvalidInput too.
        if isinstance(error, kind):
            return status
    return 500


def as_json(page: trisect.Page[Any]) -> Json:
    return {"rows": page.to_dicts(), "cursor": page.cursor, "more": page.more}


def desk(location: str) -> FastAPI:
    """The application, for the existing log at this location."""
    engine = trisect.connect(location)  # One for each process. FastAPI's threads share it.

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with engine:
            yield

    app = FastAPI(title="Case desk", lifespan=lifespan)

    @app.exception_handler(trisect.TrisectError)
    def report_error(_: Request, error: trisect.TrisectError) -> JSONResponse:
        return JSONResponse({"error": str(error)}, status_for(error))

    def record(event: Json, key: str, user: str, expected: dict[str, int] | None = None) -> Json:
        """A client that heard nothing sends the same key again, and the event is recorded once."""
        receipt = engine.append(event | {"key": key, "by": user}, expected=expected)
        return {"position": receipt.position, "repeated": bool(receipt.skipped)}

    @app.post("/events")
    def add_fact(event: Json, key: Key, user: User) -> Json:
        if event.get("type") not in FACTS:  # The panel and the model are not the desk's to change.
            raise trisect.InvalidInput(f"the desk records only these types: {', '.join(FACTS)}.")
        return record(event, key, user)

    @app.get("/queue")
    def queue(after: str | None = None, limit: Annotated[int, Query(ge=1, le=500)] = 50) -> Json:
        """The open questions that the engine has left to people, longest wait first."""
        return as_json(engine.cases(unattended=True, outcome="pending", after=after, limit=limit))

    @app.get("/cases/{case:path}")
    def explain(case: str, target: str | None = None, as_of: str | None = None) -> Json:
        view = engine.as_of(as_of) if as_of else engine.pinned()  # Both answers are then of one moment.
        explanation = view.explain(case, target)
        history = view.history(case, target)
        return explanation.to_dict() | {"history": history.to_dicts()}

    @app.post("/actions")
    def act(
        case: Annotated[str, Body()],
        decision: Annotated[Literal["accept", "defer", "reject"], Body()],
        seen: Annotated[int, Body()],
        version: Annotated[int, Body()],
        key: Key,
        user: User,
        target: Annotated[str | None, Body()] = None,
        note: Annotated[str | None, Body()] = None,
    ) -> Json:
        """`seen` and `version` are the position and version that were shown. Going against that needs a note."""
        action = {"type": "acted", "case": case, "decision": decision, "target": target, "note": note, "seen": seen}
        return record(action, key, user, expected={case: version})

    @app.get("/changes")
    def changes(after: str | None = None, wait: Annotated[float, Query(ge=0, le=30)] = 0) -> Json:
        """A long poll. Ask again with the cursor that comes back, from any server."""
        return as_json(engine.case_changes(after, limit=1_000, wait=wait))

    return app


def from_environment() -> FastAPI:
    """The application for the log that TRISECT_LOG names."""
    return desk(os.environ["TRISECT_LOG"])
