import pytest

STAFF = {"x-role": "staff"}


@pytest.fixture
def client(client):
    for code, on_hand in (("nut", 0), ("bolt", 10)):
        assert client.post("/products", json={"code": code, "on_hand": on_hand}).status_code == 201
    return client


def reserve(client, quantity):
    return client.post("/products/bolt/reservations", json={"quantity": quantity})


def test_a_product_is_found_however_it_is_spelt(client):
    assert client.get("/products/Bolt").json() == {"on_hand": 10, "available": 10}


def test_an_unknown_product_is_not_found(client):
    assert client.get("/products/screw").status_code == 404


def test_a_code_is_used_once(client):
    assert client.post("/products", json={"code": "BOLT", "on_hand": 1}).status_code == 409


def test_stock_is_not_negative(client):
    assert client.post("/products", json={"code": "screw", "on_hand": -1}).status_code == 422


def test_reservations_add_up(client):
    first, second = reserve(client, 1), reserve(client, 9)
    assert (first.status_code, second.json()["id"] - first.json()["id"]) == (201, 1)
    assert client.get("/products/bolt").json() == {"on_hand": 10, "available": 0}


def test_more_than_is_left_cannot_be_reserved(client):
    reserve(client, 4)
    response = reserve(client, 7)
    assert (response.status_code, response.json()) == (409, {"detail": "Only 6 left"})


def test_an_empty_reservation_is_refused(client):
    assert reserve(client, 0).status_code == 422


def test_shipping_takes_what_is_reserved(client):
    reserve(client, 3)
    assert client.post("/products/bolt/shipments", headers=STAFF).json() == {"shipped": 3}
    assert client.get("/products/bolt").json() == {"on_hand": 7, "available": 7}


def test_only_staff_ship(client):
    assert client.post("/products/bolt/shipments", headers={"x-role": "guest"}).status_code == 403


def test_products_that_run_low_are_listed_by_code(client):
    reserve(client, 8)
    assert client.get("/running-low", params={"least": 2}).json() == ["NUT"]
    assert client.get("/running-low", params={"least": 3}).json() == ["BOLT", "NUT"]
