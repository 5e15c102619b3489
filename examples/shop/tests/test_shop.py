from hypothesis import given
from hypothesis import strategies as st
from shop import capped, receipt, shipping


def test_shipping():
    assert shipping(49) == 5
    assert shipping(80) == 0


def test_large_orders_ship_free():
    assert shipping(500) == 0


@given(st.integers(0, 100), st.integers(0, 100))
def test_a_discount_is_capped(discount, price):
    assert capped(discount, price) == min(discount, price)


def test_receipt():
    assert receipt([20, 15])["total"] == 35
