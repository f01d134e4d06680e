from django.urls import path

from pipelines.backtests import api, views

urlpatterns = [
    path("backtests/<slug:pk>", views.result, name="backtest"),
    path("wizard/<slug:pk>/backtests", views.of_draft, name="wizard-backtest"),
    path("pipelines/<slug:pk>/document/backtests", views.of_document, name="document-backtest"),
    path("pipelines/<slug:pk>/yaml/backtests", views.of_yaml, name="yaml-backtest"),
    path("pipelines/<slug:pk>/versions/<slug:number>/backtests", views.of_version, name="version-backtest"),
    path("models/<slug:pk>/column/backtests", views.of_column, name="column-backtest"),
    path("v1/backtests/<slug:id>", api.OneBacktest.as_view()),
    path("v1/pipelines/<slug:id>/backtests", api.PipelineBacktests.as_view()),
    path("v1/tdms/<slug:id>/backtests", api.ModelBacktests.as_view()),
]
