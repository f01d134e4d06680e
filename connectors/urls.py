from django.urls import path

from connectors import views

urlpatterns = [
    path("connectors", views.connector_list, name="connectors"),
    path("connectors/new/<slug:direction>/<slug:kind>", views.connector_form, name="connector-new"),
    path("connectors/<slug:pk>", views.connector_form, name="connector"),
    path("connectors/<slug:pk>/delete", views.connector_delete, name="connector-delete"),
    path("connectors/<slug:pk>/openapi", views.connector_description, name="connector-description"),
    path("connectors/<slug:pk>/rows", views.connector_table, name="connector-table"),
]
