import pytest
import tilec


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TILEC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def load(tmp_path):
    def write_and_load(source, *defines, **options):
        (tmp_path / "k.tile").write_text(source)
        return tilec.load(tmp_path / "k.tile", *defines, **options)

    return write_and_load
