"""When an acceptance expires."""

from harness.mutants.code_digest import code_digest
from harness.mutants.mutant import Mutant, Origin, Source
from harness.results.acceptance import Acceptance, stale_entries, standing_reasons
from records import audit, record

CODE = 'A = 1\nclass C:\n    @wrap\n    def f(self, x=2):\n        if x > 3:\n            return f"{x!r:>{A}} x"\n'


def at(old, text=CODE):
    return Mutant("m", Origin.GENERATED, "", Source("m.py", text), text.index(old), text.index(old) + 1, "0")


def test_the_digests_that_users_have_stored_never_change():
    assert [code_digest(at(old)) for old in "123"] == ["3e768496f903", "538f151f3623", "538f151f3623"]


def test_an_acceptance_outlasts_comments_and_other_code_but_not_its_function():
    accepted = {"m": Acceptance("why", code_digest(at("3"))), "plain": Acceptance("because")}
    respelled = CODE.replace("A = 1", "# A note.\nA = 5").replace(
        "        if x > 3:", '        "Doc."\n        if (x>3):'
    )
    assert standing_reasons(accepted, [at("3", respelled)]) == {"m": "why", "plain": "because"}
    assert standing_reasons(accepted, [at("3", CODE.replace("return", "raise"))]) == {"plain": "because"}
    assert standing_reasons({"m": Acceptance("why")}, [at("3")]) == {"m": "why"}
    assert standing_reasons({}, [at("3")]) == {}
    assert stale_entries(["m"], None, {}, audit(record("m", "survived")).outcomes)["m"].startswith("expired: its")
