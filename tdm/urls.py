from django.urls import path

from tdm import views

urlpatterns = [
    path("models", views.tdm_list, name="tdms"),
    path("models/<slug:pk>", views.tdm_detail, name="tdm"),
    path("models/<slug:pk>/column", views.column_form, name="tdm-column"),
    path("models/<slug:pk>/move", views.column_move, name="tdm-column-move"),
    path("models/<slug:pk>/delete", views.tdm_delete, name="tdm-delete"),
    path("models/<slug:pk>/workbook", views.tdm_workbook, name="tdm-workbook"),
]
