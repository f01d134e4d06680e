from django.urls import path

from pipelines.tracing import api, views

urlpatterns = [
    path("pipelines/<slug:pk>/records", views.search, name="pipeline-search"),
    path("v1/pipelines/<slug:id>/records", api.Records.as_view()),
]
