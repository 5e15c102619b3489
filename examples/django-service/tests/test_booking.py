from datetime import UTC, datetime, timedelta

import pytest
from django.contrib.auth.models import Permission
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import ProtectedError
from rooms.booking import Refused, book, cancel
from rooms.models import Booking, Room


def at(hour):
    return datetime(2030, 1, 7, tzinfo=UTC) + timedelta(hours=hour)


def test_a_booking_is_stored(room, owner):
    book(room, owner, at(9), at(17), people=4)
    assert [(each.room, each.owner, each.hours) for each in Booking.objects.all()] == [(room, owner, 8)]


@pytest.mark.parametrize("end", [9, 17.5])
def test_an_empty_or_a_long_booking_is_refused(room, owner, end):
    with pytest.raises(Refused, match="eight hours"):
        book(room, owner, at(9), at(end), people=1)


def test_too_many_people_are_refused(room, owner):
    with pytest.raises(Refused, match="cannot take"):
        book(room, owner, at(9), at(10), people=5)


def test_a_closed_room_is_refused(room, owner):
    room.is_open = False
    with pytest.raises(Refused, match="cannot take"):
        book(room, owner, at(9), at(10), people=1)


def test_bookings_may_touch_but_not_overlap(room, owner):
    for start in (10, 9, 11):
        book(room, owner, at(start), at(start + 1), people=1)
    with pytest.raises(Refused, match="taken"):
        book(room, owner, at(9.5), at(10.5), people=1)


def test_only_the_owner_or_a_manager_cancels(room, owner, other):
    booking = book(room, owner, at(9), at(10), people=1)
    with pytest.raises(PermissionDenied):
        cancel(booking, other)
    other.user_permissions.add(Permission.objects.get(codename="delete_booking"))
    cancel(booking, type(other).objects.get(pk=other.pk))
    assert not Booking.objects.exists()


def test_a_booked_room_cannot_be_deleted(room, owner):
    book(room, owner, at(9), at(10), people=1)
    with pytest.raises(ProtectedError):
        room.delete()


def test_rooms_have_different_names(room):
    with pytest.raises(ValidationError, match="already exists"):
        Room(name=room.name, seats=1).full_clean()
