"""The cache of our modules' hashes and imports."""

import pytest

from itemsplit.study.design import sources


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"null",
        lambda content: b"\xff" + content[:40],
        lambda content: content.replace(b"itemsplit.", b"itemsplat."),
    ],
)
def test_a_damaged_cache_changes_no_key_and_is_made_again(tmp_path, monkeypatch, damage):
    def digest():
        sources.forget()
        sources._module.cache_clear()
        return sources.digest(sources.PACKAGE / "study/design/basics.py")

    monkeypatch.setattr(sources, "user_cache_path", lambda _: tmp_path)
    before = digest()
    kept = {path: path.read_bytes() for path in tmp_path.glob("modules/*")}
    assert len(kept) > 1
    for path, content in kept.items():
        path.write_bytes(damage(content))
    assert digest() == before
    assert {path: path.read_bytes() for path in kept} == kept
