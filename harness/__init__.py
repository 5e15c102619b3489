"""Topple by Proof: mutation testing and property verification for Abelian sandpiles.

`__all__` is the public interface; everything else may change. Each name is imported when first used,
so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.check.assertion import assert_stabilizer
    from harness.large.proven import Stabilization, certify, stabilize
    from harness.properties.certificate import Certificate
    from harness.properties.strategies import lattices

__all__ = ["Certificate", "Stabilization", "assert_stabilizer", "certify", "lattices", "stabilize"]

_HOMES = {
    "Certificate": "harness.properties.certificate",
    "Stabilization": "harness.large.proven",
    "assert_stabilizer": "harness.check.assertion",
    "certify": "harness.large.proven",
    "lattices": "harness.properties.strategies",
    "stabilize": "harness.large.proven",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'harness' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
