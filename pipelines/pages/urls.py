from django.urls import path

from pipelines.pages import connection_faults, executions, home, new_model, pipelines, templates, yaml_files
from pipelines.review import views as review

urlpatterns = [
    path("", home.home, name="home"),
    path("models/new", new_model.new_model, name="tdm-new"),
    path("connectors/<slug:pk>/failures", connection_faults.held_up, name="connector-failures"),
    path("pipelines", pipelines.pipeline_list, name="pipelines"),
    path("pipelines/import", yaml_files.yaml_form, name="yaml-import"),
    path("pipelines/<slug:pk>/yaml", yaml_files.yaml_form, name="pipeline-yaml"),
    path("pipelines/<slug:pk>/export", yaml_files.yaml_download, name="pipeline-export"),
    path("pipelines/<slug:pk>", pipelines.pipeline_detail, name="pipeline"),
    path("pipelines/<slug:pk>/upload", pipelines.upload, name="pipeline-upload"),
    path("pipelines/<slug:pk>/run", pipelines.run_now, name="pipeline-run"),
    path("pipelines/<slug:pk>/pause", pipelines.pause, name="pipeline-pause"),
    path("pipelines/<slug:pk>/resume", pipelines.resume, name="pipeline-resume"),
    path("pipelines/<slug:pk>/start-over", pipelines.start_over, name="pipeline-start-over"),
    path("pipelines/<slug:pk>/delete", pipelines.delete, name="pipeline-delete"),
    path("pipelines/<slug:pk>/rows", pipelines.loaded_rows, name="pipeline-rows"),
    path("pipelines/<slug:pk>/document", pipelines.edit_document, name="pipeline-document"),
    path("templates", templates.template_list, name="templates"),
    path("templates/new", templates.template_form, name="template-new"),
    path("templates/<slug:pk>", templates.template_form, name="template"),
    path("templates/<slug:pk>/delete", templates.template_delete, name="template-delete"),
    path("executions", executions.execution_list, name="executions"),
    path("executions/<slug:pk>", executions.execution_detail, name="execution"),
    path("executions/<slug:pk>/retry", review.retry, name="execution-retry"),
    path("executions/<slug:pk>/fix", review.fix_rows, name="execution-fix"),
    path("executions/<slug:pk>/load-fixed", review.load_fixed_rows, name="execution-load-fixed"),
    path("executions/<slug:pk>/cancel", review.cancel, name="execution-cancel"),
    path("executions/<slug:pk>/discard", review.discard, name="execution-discard"),
    path("executions/<slug:pk>/rejected", executions.rejected_rows, name="execution-rejected"),
    path("deliveries/<slug:pk>/file", executions.delivery_file, name="delivery-file"),
]
