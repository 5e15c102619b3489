from django.core.exceptions import PermissionDenied

from rooms.models import Booking


class Refused(Exception):
    pass


def book(room, owner, start, end, people):
    booking = Booking(room=room, owner=owner, start=start, end=end)
    if not 0 < booking.hours <= 8:
        raise Refused("A booking lasts up to eight hours")
    if not room.is_open or people > room.seats:
        raise Refused("This room cannot take you")
    if room.bookings.filter(start__lt=end, end__gt=start).exists():
        raise Refused("This room is taken")
    booking.save()
    return booking


def cancel(booking, user):
    if booking.owner != user and not user.has_perm("rooms.delete_booking"):
        raise PermissionDenied
    booking.delete()
