"""A persistent binary search tree, the subject of John Hughes's "How to Specify It!"."""

from typing import NamedTuple


class Node(NamedTuple):
    left: "Node | None"
    key: int
    value: int
    right: "Node | None"


def find(key, tree):
    while tree is not None:
        if key == tree.key:
            return tree.value
        tree = tree.left if key < tree.key else tree.right
    return None


def insert(key, value, tree):
    if tree is None:
        return Node(None, key, value, None)
    if key < tree.key:
        return Node(insert(key, value, tree.left), tree.key, tree.value, tree.right)
    if key > tree.key:
        return Node(tree.left, tree.key, tree.value, insert(key, value, tree.right))
    return Node(tree.left, key, value, tree.right)


def join(lower, higher):
    if lower is None:
        return higher
    return Node(lower.left, lower.key, lower.value, join(lower.right, higher))


def delete(key, tree):
    if tree is None:
        return None
    if key < tree.key:
        return Node(delete(key, tree.left), tree.key, tree.value, tree.right)
    if key > tree.key:
        return Node(tree.left, tree.key, tree.value, delete(key, tree.right))
    return join(tree.left, tree.right)


def split(key, tree):
    if tree is None:
        return None, None
    if key < tree.key:
        lower, higher = split(key, tree.left)
        return lower, Node(higher, tree.key, tree.value, tree.right)
    if key > tree.key:
        lower, higher = split(key, tree.right)
        return Node(tree.left, tree.key, tree.value, lower), higher
    return tree.left, tree.right


def union(first, second):
    if first is None:
        return second
    if second is None:
        return first
    lower, higher = split(first.key, second)
    return Node(union(first.left, lower), first.key, first.value, union(first.right, higher))


def items(tree):
    if tree is None:
        return []
    return [*items(tree.left), (tree.key, tree.value), *items(tree.right)]


def size(tree):
    return 0 if tree is None else size(tree.left) + 1 + size(tree.right)
