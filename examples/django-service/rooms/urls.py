from django.urls import path

from rooms import views

urlpatterns = [
    path("rooms/<name>/bookings", views.bookings),
    path("bookings/<int:number>", views.booking),
]
