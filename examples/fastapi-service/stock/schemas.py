from pydantic import BaseModel, Field


class NewProduct(BaseModel):
    code: str = Field(description="As printed on the box", examples=["BOLT-8"])
    on_hand: int = Field(ge=0)


class NewReservation(BaseModel):
    quantity: int = Field(gt=0, description="How many to hold back")
