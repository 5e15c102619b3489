from django.conf import settings
from django.db import models


class Room(models.Model):
    name = models.CharField("room name", max_length=40, unique=True, help_text="As it stands on the door")
    seats = models.PositiveSmallIntegerField()
    is_open = models.BooleanField(default=True)

    class Meta:
        verbose_name = "meeting room"


class Booking(models.Model):
    room = models.ForeignKey(Room, on_delete=models.PROTECT, related_name="bookings")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE)
    start = models.DateTimeField()
    end = models.DateTimeField()

    class Meta:
        ordering = ("start",)

    @property
    def hours(self):
        return (self.end - self.start).total_seconds() / 3600
