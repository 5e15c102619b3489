import pytest
from rooms.models import Booking

URL = "/rooms/attic/bookings"


@pytest.fixture
def client(client, owner, room):
    client.force_login(owner)
    return client


def post(client, hour):
    wanted = {"start": f"2030-01-07T{hour}:00Z", "end": f"2030-01-07T{hour}:30Z", "people": 2}
    return client.post(URL, wanted, content_type="application/json")


def test_a_room_is_booked(client):
    response = post(client, 10)
    assert (response.status_code, response.json()) == (201, {"id": Booking.objects.get().pk})


def test_a_refusal_says_why(client):
    post(client, 10)
    response = post(client, 10)
    assert (response.status_code, response.json()) == (409, {"error": "This room is taken"})


def test_bookings_are_listed_in_order(client):
    post(client, 14)
    post(client, 10)
    assert client.get(URL).json() == {"starts": [10, 14]}


def test_a_booking_is_cancelled(client):
    kept, number = (post(client, hour).json()["id"] for hour in (10, 14))
    assert client.get(f"/bookings/{number}").status_code == 405
    assert client.delete(f"/bookings/{number}").status_code == 204
    assert Booking.objects.get().pk == kept


def test_strangers_must_log_in(client):
    client.logout()
    assert client.get(URL).status_code == 302
