"""Embeddings take hours, so those that release 0.1.0 stored are used again."""

from calibound.code import code_digest


def test_the_code_that_names_stored_embeddings_is_the_released_code():
    assert code_digest("calibound.data.celeba.network") == "9f75816cd39c0f0a"
