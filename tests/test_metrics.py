import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tempoloc.core.segments import Event, Segments
from tempoloc.metrics.activitynet import detection_scores
from tempoloc.metrics.events import choose_thresholds
from tempoloc.metrics.matching import Matches


def naive_ap(detections, truth, label, threshold):
    free = [(video, e) for video, segments in truth.items() for e in segments if e.label == label]
    ranked = [(video, e) for video, segments in detections.items() for e in segments if e.label == label]
    total, hits = len(free), []
    for video, a in sorted(ranked, key=lambda pair: -pair[1].score):
        ious = [
            (min(a.end_s, b.end_s) - max(a.start_s, b.start_s)) / (max(a.end_s, b.end_s) - min(a.start_s, b.start_s))
            if other == video
            else 0
            for other, b in free
        ]
        hits.append(max(ious, default=0) >= threshold)
        if hits[-1]:
            free.pop(int(np.argmax(ious)))
    precision = [sum(hits[: i + 1]) / (i + 1) for i in range(len(hits))]
    return sum(max(precision[i:]) for i, hit in enumerate(hits) if hit) / total


def random_videos(rng, names, most):
    def event():
        start = rng.uniform(0, 20)
        return Event(start, start + rng.lognormal(1, 1), str(rng.choice(["a", "b"])), rng.random())

    return {name: Segments.of(event() for _ in range(rng.integers(most))) for name in names}


@given(st.integers(0, 10_000))
def test_ap_equals_the_protocol_written_naively(seed):
    rng = np.random.default_rng(seed)
    truth, detections = random_videos(rng, "uvw", 8), random_videos(rng, "vwx", 30)
    scores = detection_scores(detections, truth, (0.1, 0.5, 0.7))
    assert scores.ap.keys() == {event.label for segments in truth.values() for event in segments}
    for label, ap in scores.ap.items():
        assert ap.tolist() == pytest.approx([naive_ap(detections, truth, label, t) for t in scores.ious])


def test_an_iou_equal_to_the_threshold_counts_and_a_repeat_is_false():
    truth = {"v": Segments.of([Event(0, 4, "a"), Event(10, 14, "a"), Event(0, 1, "b")])}
    found = {"v": Segments.of([Event(2, 4, "a", 0.9), Event(0, 4, "a", 0.8), Event(10, 14, "a", 0.7)])}
    assert detection_scores(found, truth, [0.5]).map == {0.5: pytest.approx((1 + 2 / 3) / 2 / 2)}


def test_thresholds_part_true_from_false_and_a_rare_class_follows_the_others():
    def matches(true_score, false_score, count):
        return Matches(np.repeat([true_score, false_score], count), np.repeat([[True, False]], count, 1), count)

    found = {"high": matches(0.9, 0.7, 200), "low": matches(0.4, 0.2, 100), "rare": matches(0.1, 0.05, 1)}
    high, low, rare, unseen = choose_thresholds(found, ["high", "low", "rare", "unseen"])
    assert 0.7 < high < 0.9
    assert 0.2 < low < 0.4
    assert abs(rare - unseen) < 0.1
