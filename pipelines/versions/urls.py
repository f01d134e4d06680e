from django.urls import path

from pipelines.versions import api, views

urlpatterns = [
    path("pipelines/<slug:pk>/versions", views.version_list, name="versions"),
    path("pipelines/<slug:pk>/versions/<slug:number>", views.version_detail, name="version"),
    path("pipelines/<slug:pk>/versions/<slug:number>/restore", views.restore, name="version-restore"),
    path("v1/pipelines/<slug:id>/versions", api.Versions.as_view()),
    path("v1/pipelines/<slug:id>/versions/<slug:number>/changes", api.ChangesOfVersion.as_view()),
    path("v1/pipelines/<slug:id>/versions/<slug:number>/restore", api.Restoring.as_view()),
]
