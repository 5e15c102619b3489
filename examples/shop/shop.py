"""A little code that is right, with tests that run every line of it and still miss things."""


def shipping(total: int) -> int:
    if total >= 50:
        return 0
    return 5


def capped(discount: int, price: int) -> int:
    excess = discount - price
    return price if excess > 0 else discount


def receipt(prices: list[int]) -> dict[str, int]:
    return {"items": len(prices), "total": sum(prices)}
