"""Topple by Proof: mutation testing for pytest, and property verification for Abelian sandpiles.

`__all__` is the public interface; everything else may change. Each name is imported when first used,
so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.api import assert_stabilizer
    from harness.properties.certificate import Certificate
    from harness.properties.strategies import lattices
    from harness.sandpile.large.proven import Stabilization, certify, stabilize

__all__ = ["Certificate", "Stabilization", "assert_stabilizer", "certify", "lattices", "stabilize"]

_HOMES = {
    "Certificate": "harness.properties.certificate",
    "Stabilization": "harness.sandpile.large.proven",
    "assert_stabilizer": "harness.api",
    "certify": "harness.sandpile.large.proven",
    "lattices": "harness.properties.strategies",
    "stabilize": "harness.sandpile.large.proven",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'harness' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
