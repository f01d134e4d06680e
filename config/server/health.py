from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse

from config.access.models import Customer


def healthz(request: HttpRequest) -> JsonResponse:
    try:
        Customer.unscoped.exists()
    except DatabaseError:
        return JsonResponse({"status": "The database cannot be reached, or is not migrated."}, status=503)
    return JsonResponse({"status": "ok"})
