import pytest
from rooms.models import Room


@pytest.fixture
def room(db):
    Room.objects.create(name="cellar", seats=2)
    return Room.objects.create(name="attic", seats=4)


@pytest.fixture
def owner(django_user_model):
    return django_user_model.objects.create(username="owner")


@pytest.fixture
def other(django_user_model):
    return django_user_model.objects.create(username="other")
