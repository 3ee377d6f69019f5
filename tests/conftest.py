import hypothesis
import planted
import pytest
import torch

hypothesis.settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
hypothesis.settings.load_profile("quick")
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TEMPOLOC_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return planted.write_standard(tmp_path_factory.mktemp("planted"))
