"""The bodies of requests and responses."""

from __future__ import annotations

from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, model_validator

from planopt.engine.sql_limits import MAX_SQL_BYTES
from planopt.service.jobs import JobStatus
from planopt.store.records import Job, fields_of
from planopt.tuning.queries import Query, single_query
from planopt.tuning.result import Status
from planopt.verify.timing import Speedup
from planopt.verify.verdict import Level

T = TypeVar("T")
_SQL = "SELECT region, sum(amount) FROM sales JOIN shops USING (shop_id) GROUP BY region"
_PATCH: Any = [{"op": "add", "path": "/settings/batch_size", "value": 32768}]


class QueryBody(BaseModel):
    """SQL, or a saved physical plan in base64."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"sql": _SQL}]})

    sql: Annotated[str, Field(max_length=MAX_SQL_BYTES)] | None = None
    plan: Base64Bytes | None = None
    name: Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]+$")] | None = None

    @model_validator(mode="after")
    def _one_query(self) -> Self:
        if (self.sql is None) == (self.plan is None):
            raise ValueError("give either 'sql' or 'plan'")
        return self

    def query(self) -> Query:
        if self.sql is None:
            return Query(self.name or "saved plan", saved=self.plan)
        return single_query(self.sql, self.name)


class PlanBody(QueryBody):
    best: bool = Field(False, description="About the stored winner instead of the stock plan.")


class PatchBody(PlanBody):
    model_config = ConfigDict(json_schema_extra={"examples": [{"sql": _SQL, "patch": _PATCH}]})

    patch: list[dict[str, Any]] | dict[str, Any] | None = None
    rewrite: Annotated[str, Field(max_length=MAX_SQL_BYTES)] | None = Field(
        None, description="The query, rewritten in SQL, in place of a patch."
    )


class Suggestion(BaseModel):
    """With `replayed`, the speedup was measured with other literals."""

    key: str
    status: Status
    reason: str
    level: Level | None = None
    speedup: Speedup | None = None
    replayed: bool = False
    patch: list[dict[str, Any]] = Field(default=[], examples=[_PATCH])
    sql: str | None = None


class JobView(BaseModel):
    """Once it is done, the same request gets the suggestion."""

    id: str
    name: str
    status: JobStatus
    detail: str
    session: str
    created: float
    url: str
    events: str

    @staticmethod
    def of(job: Job) -> JobView:
        url = f"/v1/jobs/{job.id}"
        return JobView.model_validate(fields_of(job) | {"url": url, "events": f"{url}/events"})


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int
    next_offset: int | None


class Problem(BaseModel):
    """RFC 9457 problem details."""

    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str = Field(examples=["only read-only queries are run"])
