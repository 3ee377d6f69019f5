"""What every model must do."""

import numpy as np
import planted
import pytest
import torch

import tempoloc
from tempoloc.engine.batches import padded
from tempoloc.localizers import MODELS
from tempoloc.localizers.anchor_free.network import points


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return planted.write_standard(tmp_path_factory.mktemp("planted"))


@pytest.fixture(scope="module", params=MODELS)
def trained(request, data):
    return planted.train(data, request.param, out=data / request.param)


def test_it_learns_a_planted_signal(trained, data):
    assert planted.score(trained, data) > 0.8
    assert trained.card.validation.on == ("times" if trained.card.model == "detector" else "tags")


def test_it_is_near_chance_when_labels_belong_to_other_videos(trained, data, tmp_path):
    name = trained.card.model
    text = (data / ("train.csv" if name == "detector" else "train-tags.csv")).read_text()
    header, *rows = (line.partition(",") for line in text.splitlines())
    moved = [f"train{(int(video[5:]) * 7 + 3) % 30},{rest}" for video, _, rest in rows]
    (tmp_path / "shuffled.csv").write_text("\n".join(["".join(header), *moved]))
    assert planted.score(planted.train(data, name, tmp_path / "shuffled.csv"), data, iou=0.7) < 0.5


def test_padding_and_batch_mates_change_nothing(trained):
    torch.manual_seed(0)
    clip, network = torch.randn(21, 12), trained.network
    features, mask = padded([clip, torch.randn(70, 12)])
    features[0, 21:] = 50
    with torch.no_grad():
        alone, together = network(*padded([clip])), network(features, mask)
    for name, value in alone.items():
        if value.shape[1] == 21:
            torch.testing.assert_close(together[name][0, :21], value[0], atol=1e-4, rtol=1e-4)
        else:
            real = [
                centres - strides / 2 < 21 for centres, strides in (points(n, network.config.levels) for n in (70, 21))
            ]
            torch.testing.assert_close(together[name][0, real[0]], value[0, real[1]], atol=1e-4, rtol=1e-4)


def test_the_folder_gives_the_same_predictions_and_curves(trained, data):
    before, after = (
        tempoloc.predict(m, data / "test", all=True, curves=True) for m in (trained, data / trained.card.model)
    )
    for video, prediction in before.items():
        assert list(after[video].segments) == list(prediction.segments)
    curves = after["test1"].curves
    assert (curves.class_scores.shape, curves.attention.shape) == ((61, 3), (61,))
    event = next(iter(tempoloc.read_labels(data / "test.csv").records["test1"].segments))
    inside = (event.start_s < curves.grid.centres_s) & (curves.grid.centres_s < event.end_s)
    assert curves.attention[inside].mean() > 1.5 * curves.attention[~inside].mean()


@pytest.mark.parametrize("length", [1, 2, 5])
def test_very_short_videos_give_events_inside_them(trained, tmp_path, length):
    np.save(tmp_path / "a.npy", planted.features(length, [(0, length, "dig")], np.random.default_rng(0)))
    bounds_s = tempoloc.predict(trained, tmp_path / "a.npy", all=True)["a"].segments.bounds_s
    assert len(bounds_s)
    assert ((bounds_s >= 0) & (bounds_s <= length * planted.STEP)).all()


@pytest.mark.parametrize("name", MODELS)
def test_the_seed_decides_the_model(data, name):
    state = torch.get_rng_state()
    first, again, other = (planted.train(data, name, seed=seed, steps=4).card.losses for seed in (1, 1, 2))
    assert first == again != other
    assert torch.equal(state, torch.get_rng_state())
