from django.urls import path

from pipelines.embed import views

urlpatterns = [
    path("embed.js", views.script, name="embed-script"),
    path("embed", views.shell, name="embed-shell"),
    path("embed/open", views.open_page, name="embed-open"),
]
