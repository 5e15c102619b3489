"""A service that keeps count of a warehouse's stock."""

import os
from typing import Annotated

from fastapi import Depends, FastAPI, Header, HTTPException
from sqlalchemy import create_engine
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from stock import warehouse
from stock.models import Product
from stock.schemas import NewProduct, NewReservation

engine = create_engine(os.environ["DATABASE_URL"])
app = FastAPI(title="Stock", description="What is on the shelves, and who has asked for it")


def get_session():
    with Session(engine) as session:
        yield session


Database = Annotated[Session, Depends(get_session)]


def get_product(code: str, session: Database) -> Product:
    product = warehouse.find(session, code)
    if product is None:
        raise HTTPException(404, "No such product")
    return product


def require_staff(x_role: Annotated[str, Header()]) -> None:
    if x_role != "staff":
        raise HTTPException(403, "Only for staff")


Chosen = Annotated[Product, Depends(get_product)]


@app.post("/products", status_code=201, summary="Add a product")
def add_product(new: NewProduct, session: Database):
    session.add(Product(code=new.code.upper(), on_hand=new.on_hand))
    try:
        session.commit()
    except IntegrityError:
        raise HTTPException(409, "That code is taken") from None


@app.get("/products/{code}", tags=["stock"])
def show_product(product: Chosen):
    return {"on_hand": product.on_hand, "available": product.available}


@app.post("/products/{code}/reservations", status_code=201)
def reserve(wanted: NewReservation, product: Chosen, session: Database):
    try:
        return {"id": warehouse.reserve(session, product, wanted.quantity)}
    except warehouse.OutOfStock as error:
        raise HTTPException(409, str(error)) from None


@app.post("/products/{code}/shipments", dependencies=[Depends(require_staff)])
def ship(product: Chosen, session: Database):
    return {"shipped": warehouse.ship(session, product)}


@app.get("/running-low")
def running_low(least: int, session: Database):
    return warehouse.running_low(session, least)
