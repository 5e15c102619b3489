"""Its strategy builds each tree with the `insert` that is under test."""

from hypothesis import assume, given
from hypothesis import strategies as st
from search_tree import delete, find, insert, items, size, union

KEYS, VALUES = st.integers(-20, 20), st.integers()


def tree_of(pairs):
    tree = None
    for key, value in pairs:
        tree = insert(key, value, tree)
    return tree


TREES = st.lists(st.tuples(KEYS, VALUES)).map(tree_of)


def is_ordered(tree):
    keys = [key for key, _ in items(tree)]
    return keys == sorted(set(keys))


@given(TREES)
def test_a_tree_is_ordered(tree):
    assert is_ordered(tree)


@given(KEYS, TREES)
def test_delete_keeps_the_order(key, tree):
    assert is_ordered(delete(key, tree))


@given(TREES, TREES)
def test_union_keeps_the_order(first, second):
    assert is_ordered(union(first, second))


@given(KEYS, VALUES, TREES, KEYS)
def test_find_after_insert(key, value, tree, sought):
    assert find(sought, insert(key, value, tree)) == (value if sought == key else find(sought, tree))


@given(KEYS, TREES, KEYS)
def test_find_after_delete(key, tree, sought):
    assert find(sought, delete(key, tree)) == (None if sought == key else find(sought, tree))


@given(KEYS, VALUES, KEYS, VALUES, TREES)
def test_inserts_commute(key, value, other_key, other_value, tree):
    assume(key != other_key)
    one_way = insert(key, value, insert(other_key, other_value, tree))
    assert items(one_way) == items(insert(other_key, other_value, insert(key, value, tree)))


@given(KEYS, VALUES, TREES)
def test_insert_is_as_in_a_dictionary(key, value, tree):
    assert dict(items(insert(key, value, tree))) == {**dict(items(tree)), key: value}


@given(KEYS, TREES)
def test_delete_is_as_in_a_list(key, tree):
    assert items(delete(key, tree)) == [pair for pair in items(tree) if pair[0] != key]


@given(TREES, TREES)
def test_union_prefers_the_first(first, second):
    assert dict(items(union(first, second))) == dict(items(second)) | dict(items(first))


@given(TREES)
def test_size_counts_the_items(tree):
    assert size(tree) == len(items(tree))
