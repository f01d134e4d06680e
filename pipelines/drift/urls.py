from django.urls import path

from pipelines.drift import views

urlpatterns = [path("executions/<slug:pk>/repair", views.accept_repair, name="execution-repair")]
