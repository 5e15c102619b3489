from hypothesis import given
from hypothesis import strategies as st
from ledger import Ledger, allocate

ACCOUNTS = ["bank", "a", "b"]
accounts = st.sampled_from(ACCOUNTS)
transfers = st.lists(st.tuples(accounts, accounts, st.integers(-2, 20)), max_size=12)
weights = st.lists(st.integers(1, 50), min_size=1, max_size=6)


def after(given_transfers, overdraft=0):
    ledger = Ledger(overdraft)
    return ledger, [each for each in given_transfers if ledger.transfer(*each)]


@given(st.integers(0, 10_000), weights)
def test_nothing_is_lost_in_sharing(amount, given_weights):
    assert sum(allocate(amount, given_weights)) == amount


@given(st.integers(0, 10_000), weights)
def test_each_share_is_within_a_cent(amount, given_weights):
    for share, weight in zip(allocate(amount, given_weights), given_weights, strict=True):
        assert abs(share - amount * weight / sum(given_weights)) < 1


@given(transfers)
def test_the_books_balance(given_transfers):
    assert sum(map(after(given_transfers)[0].balance, ACCOUNTS)) == 0


@given(transfers, st.integers(0, 9))
def test_nobody_passes_the_overdraft(given_transfers, overdraft):
    ledger, _ = after(given_transfers, overdraft)
    assert min(ledger.balance("a"), ledger.balance("b")) >= -overdraft


@given(st.integers(1, 99))
def test_the_bank_can_always_pay(amount):
    ledger, made = after([("bank", "a", amount)])
    assert (len(made), ledger.balance("a")) == (1, amount)


@given(transfers)
def test_all_can_be_undone(given_transfers):
    ledger, made = after(given_transfers)
    for _ in made:
        ledger.undo()
    assert not any(map(ledger.balance, ACCOUNTS))


@given(transfers)
def test_each_transfer_counts_for_two_accounts(given_transfers):
    ledger, made = after(given_transfers)
    assert sum(map(ledger.turnover, ACCOUNTS)) == 2 * sum(amount for *_, amount in made)
