from django.urls import path

from config.web.customers import views

urlpatterns = [
    path("customers", views.customer_list, name="customers"),
    path("customers/new", views.customer_form, name="customer-new"),
    path("customers/<slug:pk>", views.customer_form, name="customer"),
    path("customers/<slug:pk>/revoke", views.revoke_tokens, name="customer-revoke"),
]
