import av
import cv2
import numpy as np
import pytest
import torch
from planted import write_frames
from transformers import Dinov2Config, Dinov2Model

import tempoloc
from tempoloc import TempolocError
from tempoloc.backbones import dino, motion
from tempoloc.engine import extraction
from tempoloc.formats.features import read_features
from tempoloc.video.decode import Sampler

TIMES_S = np.arange(40) / 20
#: Frame i has the brightness 6 i, so a picture tells which frame it is.
NUMBERED = [np.full((48, 64), 6 * i, np.uint8) for i in range(40)]
TEXTURE = cv2.resize(np.random.default_rng(0).integers(255, size=(18, 48), dtype=np.uint8), (192, 72))


def shown(path, step_s):
    sampler = Sampler(path, step_s)
    return [round(frame.pixels(8, 8, "gray").mean() / 6) for frame in sampler], sampler.grid


@pytest.mark.parametrize(
    ("name", "codec", "layout", "start_s"),
    [
        ("a b é.mp4", "libx264", "yuv420p", 0),
        ("late.ts", "libx264", "yuv420p", 7),
        ("late.mkv", "libx264", "yuv420p10le", 3),
        ("a.avi", "libx264", "yuv420p", 0),
        ("a.avi", "mjpeg", "yuvj420p", 0),
        ("a.webm", "libvpx-vp9", "yuv420p", 0),
    ],
)
def test_each_step_gets_the_frame_shown_at_its_centre(tmp_path, name, codec, layout, start_s):
    frames, grid = shown(write_frames(tmp_path / name, NUMBERED, TIMES_S + start_s, codec, layout), 0.25)
    assert frames == [2, 7, 12, 17, 22, 27, 32, 37]
    assert (grid.length, grid.duration_s) == (8, pytest.approx(2, abs=0.01))


def test_a_variable_rate_is_sampled_by_time(tmp_path):
    times_s = np.r_[np.arange(20) / 20, 2 + np.arange(20) / 40]
    frames, _ = shown(write_frames(tmp_path / "a.mp4", NUMBERED, times_s), 0.5)
    assert frames[:5] == [5, 15, 19, 19, 30]


def test_a_long_last_frame_is_not_taken_for_truncation(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", rate=20, width=64, height=48)
        packets = [p for pixels in NUMBERED for p in stream.encode(av.VideoFrame.from_ndarray(pixels, format="gray"))]
        packets[-1].duration = 61
        container.mux(packets)
    assert shown(tmp_path / "a.mp4", 1)[0] == [10, 30, 39, 39, 39]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_sound_that_outlasts_the_picture_changes_nothing(tmp_path, name):
    with av.open(str(tmp_path / name), "w") as container:
        sound = container.add_stream("aac", rate=8000, layout="mono")
        picture = container.add_stream("libx264", rate=20, width=64, height=48)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 32_000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        for pixels in NUMBERED:
            container.mux(picture.encode(av.VideoFrame.from_ndarray(pixels, format="gray")))
        container.mux([*picture.encode(), *sound.encode(silence), *sound.encode()])
    assert shown(tmp_path / name, 0.5)[0] == [5, 15, 25, 35]


def test_a_clip_shorter_than_a_step_has_one_step(tmp_path):
    assert shown(write_frames(tmp_path / "a.mp4", NUMBERED[:2], TIMES_S[:2]), 1)[0] == [1]


def test_rotation_is_applied(tmp_path):
    picture = np.zeros((48, 64), np.uint8)
    picture[:24, 32:] = 255
    frame = next(iter(Sampler(write_frames(tmp_path / "a.mp4", [picture], [0], rotation=90), 1)))
    # A quarter turn anticlockwise takes the top right corner to the top left.
    assert (frame.pixels(2, 2, "gray") > 127).tolist() == [[True, False], [False, False]]
    assert frame.aspect == 0.75


def panning(path, options=None):
    return write_frames(path, [TEXTURE[:, 2 * i : 2 * i + 96].copy() for i in range(40)], TIMES_S, options=options)


def test_bad_videos_are_named_and_the_others_finished(tmp_path):
    videos = tmp_path / "videos"
    videos.mkdir()
    whole = panning(videos / "good.mp4", {"movflags": "faststart"}).read_bytes()
    (videos / "cut.mp4").write_bytes(whole[: len(whole) * 3 // 4])
    (videos / "empty.mp4").touch()
    (videos / "list.mp4").write_text("ffconcat version 1.0\nfile good.mp4\n")
    with pytest.raises(TempolocError) as caught:
        tempoloc.extract(videos, tmp_path / "out", backbone="motion")
    assert all(f"{name}.mp4 is" in str(caught.value) for name in ("cut", "empty", "list"))
    assert [path.stem for path in (tmp_path / "out").iterdir()] == ["good"]


def extracted(path, backbone="motion", step=0.05):
    (file,) = tempoloc.extract(path, path.parent / "out", backbone=backbone, step=step).values()
    return read_features(file).values[:].astype(np.float32)


def test_motion_tells_the_camera_from_what_moves(tmp_path):
    rows = extracted(panning(tmp_path / "pan.mp4"))[1:]
    np.testing.assert_allclose(np.median(np.sinh(rows[:, -2:]) / 4, axis=0), [-2, 0], atol=0.1)
    assert np.median(np.abs(rows[:, 768:2304])) < 0.3

    frames = [TEXTURE[:, :96].copy() for _ in range(40)]
    for i, frame in enumerate(frames):
        frame[i : i + 30, 60:90] = TEXTURE[:30, 150:180]
    down = np.sinh(extracted(write_frames(tmp_path / "box.mp4", frames, TIMES_S))[10, 1536:2304].reshape(24, 32)) / 4
    assert down[6:11, 23:27].mean() == pytest.approx(1, abs=0.3)
    assert abs(down[:, :12]).mean() < 0.1


def test_chunks_do_not_change_motion(tmp_path, monkeypatch):
    whole = extracted(panning(tmp_path / "a.mp4"))
    monkeypatch.setenv("TEMPOLOC_CACHE", str(tmp_path / "other"))
    monkeypatch.setattr(motion, "CHUNK", 7)
    np.testing.assert_array_equal(extracted(tmp_path / "a.mp4"), whole)


def test_the_cache_goes_by_content_and_settings(tmp_path, monkeypatch):
    decoded = []
    monkeypatch.setattr(extraction, "Sampler", lambda path, *rest: decoded.append(path.stem) or Sampler(path, *rest))
    first = extracted(panning(tmp_path / "a.mp4"))
    np.testing.assert_array_equal(extracted((tmp_path / "a.mp4").rename(tmp_path / "b.mp4")), first)
    assert decoded == ["a"]
    assert len(extracted(tmp_path / "b.mp4", step=0.1)) == 20
    for entry in (tmp_path / "cache/features").iterdir():
        entry.write_bytes(entry.read_bytes()[:100])
    np.testing.assert_array_equal(extracted(tmp_path / "b.mp4"), first)
    assert len(extracted(write_frames(tmp_path / "b.mp4", NUMBERED[:9], TIMES_S[:9]))) == 9


def test_appearance_is_interpolated_between_encoded_frames(tmp_path, monkeypatch):
    torch.manual_seed(0)
    network = Dinov2Model(Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, patch_size=14))
    monkeypatch.setattr(dino, "load", lambda: dino.Dino(network))
    monkeypatch.setattr(dino, "_BATCH", 1)
    monkeypatch.setattr(dino, "_BLOCK", 1)
    rows = extracted(write_frames(tmp_path / "a.mp4", NUMBERED, TIMES_S), "dino-motion")[:, :16]
    picture = list(Sampler(tmp_path / "a.mp4", 0.05))[24].pixels(154, 112, "rgb24")
    pixels = (torch.tensor(picture) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    np.testing.assert_allclose(
        rows[24, :8], network(pixels.permute(2, 0, 1)[None]).pooler_output[0].detach(), atol=2e-3
    )
    np.testing.assert_allclose(rows[18], 0.75 * rows[16] + 0.25 * rows[24], atol=2e-3)


def test_appearance_favours_the_patch_that_changes():
    tokens = torch.ones(5, 1 + 20, 3)
    tokens[2, 7] = 11
    assert dino.described(tokens)[:, 3].tolist() == pytest.approx([1, 1, 11, 1, 1], abs=0.01)


@pytest.mark.parametrize(
    ("fps", "action_s", "video_s", "step_s"),
    [
        (25, [0.1, 0.2], 3, 0.04),
        (30, [0.5, 0.5, 4], 6, 0.1),
        (25, [600], 3600, 0.24),
        (1, [2], 99, 1),
        (25, [], 3, 0.04),
    ],
)
def test_the_step_follows_from_the_labels(fps, action_s, video_s, step_s):
    assert extraction.step_for(1 / fps, np.array(action_s), np.array([video_s])) == step_s
