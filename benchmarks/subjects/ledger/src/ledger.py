"""Accounts in whole cents, and an amount shared out in proportion."""


def allocate(amount, weights):
    total = sum(weights)
    shares = [amount * weight // total for weight in weights]
    by_remainder = sorted(range(len(weights)), key=lambda index: -(amount * weights[index] % total))
    for index in by_remainder[: amount - sum(shares)]:
        shares[index] += 1
    return shares


class Ledger:
    def __init__(self, overdraft=0):
        self.overdraft = overdraft
        self.balances = {}
        self.history = []

    def balance(self, account):
        return self.balances.get(account, 0)

    def _move(self, source, target, amount):
        self.balances[source] = self.balance(source) - amount
        self.balances[target] = self.balance(target) + amount

    def transfer(self, source, target, amount):
        if amount <= 0 or source == target:
            return False
        if source != "bank" and self.balance(source) - amount < -self.overdraft:
            return False
        self._move(source, target, amount)
        self.history.append((source, target, amount))
        return True

    def undo(self):
        source, target, amount = self.history.pop()
        self._move(target, source, amount)

    def turnover(self, account):
        return sum(amount for source, target, amount in self.history if account in (source, target))
