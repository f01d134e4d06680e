from django.urls import path

from pipelines.wizard import connectors, file, mapping, model, review, schedule, source, table, views

urlpatterns = [
    path("wizard", views.start, name="wizard-start"),
    path("wizard/sample", views.try_sample, name="wizard-sample"),
    path("pipelines/<slug:pk>/edit", views.edit, name="wizard-edit"),
    path("wizard/<slug:pk>", views.resume, name="wizard"),
    path("wizard/<slug:pk>/cancel", views.cancel, name="wizard-cancel"),
    path("wizard/<slug:pk>/connectors", connectors.choose_connectors, name="wizard-connectors"),
    path("wizard/<slug:pk>/model", model.choose_model, name="wizard-model"),
    path("wizard/<slug:pk>/source", source.choose_source, name="wizard-source"),
    path("wizard/<slug:pk>/openapi", source.describe_api, name="wizard-description"),
    path("wizard/<slug:pk>/file", file.choose_file, name="wizard-file"),
    path("wizard/<slug:pk>/mapping", mapping.map_columns, name="wizard-mapping"),
    path("wizard/<slug:pk>/review", review.review_rows, name="wizard-review"),
    path("wizard/<slug:pk>/table", table.look_at_table, name="wizard-table"),
    path("pipelines/<slug:pk>/created", views.done, name="wizard-done"),
    path("wizard/<slug:pk>/schedule", schedule.choose_schedule, name="wizard-schedule"),
]
