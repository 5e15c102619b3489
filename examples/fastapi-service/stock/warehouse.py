from sqlalchemy import select
from sqlalchemy.orm import Session

from stock.models import Product, Reservation


class OutOfStock(Exception):
    pass


def find(session: Session, code: str) -> Product | None:
    return session.scalar(select(Product).where(Product.code == code.upper()))


def reserve(session: Session, product: Product, quantity: int) -> int:
    if quantity > product.available:
        raise OutOfStock(f"Only {product.available} left")
    reservation = Reservation(quantity=quantity)
    product.reservations.append(reservation)
    session.commit()
    return reservation.id


def ship(session: Session, product: Product) -> int:
    shipped = product.on_hand - product.available
    product.on_hand -= shipped
    product.reservations.clear()
    session.commit()
    return shipped


def running_low(session: Session, least: int) -> list[str]:
    products = session.scalars(select(Product).order_by(Product.code))
    return [each.code for each in products if each.available < least]
