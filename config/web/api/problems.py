"""Errors as RFC 9457 problems."""

from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist, RequestDataTooBig, SuspiciousOperation
from django.db.models import RestrictedError
from django.http import Http404, JsonResponse
from rest_framework.exceptions import APIException

from config.access.keys import NotAuthenticated
from config.access.rates import TooOften
from config.core.errors import Conflict, Forbidden, HeadraceError, Invalid
from config.core.options import Options


class FaultView(Options):
    path: str
    message: str


class Problem(Options):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str
    errors: list[FaultView] | None = None
    retry_after: int | None = None


_STATUS_OF_CLASS = {NotAuthenticated: 401, Forbidden: 403, Conflict: 409}
_STATUS_OF_CODE = {"file_expired": 410, "file_gone": 410, "length_required": 411, "too_large": 413}


def problem(status: int, code: str, detail: str, errors: list[FaultView] | None = None) -> Problem:
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, code=code, errors=errors)


def problem_of(error: Exception) -> Problem | None:
    if isinstance(error, Invalid):
        return problem(400, error.code, str(error), [FaultView(path=f.path, message=f.message) for f in error.faults])
    if isinstance(error, TooOften):
        return problem(429, error.code, str(error)).model_copy(update={"retry_after": error.seconds})
    if isinstance(error, HeadraceError):
        statuses = (status for kind, status in _STATUS_OF_CLASS.items() if isinstance(error, kind))
        return problem(next(statuses, _STATUS_OF_CODE.get(error.code, 400)), error.code, str(error))
    if isinstance(error, RestrictedError):
        return problem(409, "in_use", "This is still in use. Change or delete what uses it first.")
    if isinstance(error, Http404 | ObjectDoesNotExist):
        return problem(404, "not_found", "There is nothing at this address.")
    if isinstance(error, APIException):
        return problem(error.status_code, error.default_code, str(error.detail))
    if isinstance(error, RequestDataTooBig):
        most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
        return problem(413, "too_large", f"Apart from files, a body can have at most {most} MB.")
    if isinstance(error, SuspiciousOperation):
        return problem(400, "bad_request", str(error))
    return None


def headers_of(found: Problem) -> dict[str, str]:
    return {"Retry-After": str(found.retry_after)} if found.retry_after else {}


def respond(
    found: Problem, body: dict[str, Any] | None = None, content_type: str = "application/problem+json"
) -> JsonResponse:
    headers = headers_of(found) | ({"WWW-Authenticate": "Bearer"} if found.status == 401 else {})
    return JsonResponse(body or found.as_json(), status=found.status, content_type=content_type, headers=headers)


def handle(error: Exception, context: dict[str, Any]) -> JsonResponse | None:
    found = problem_of(error)
    return respond(found) if found else None
