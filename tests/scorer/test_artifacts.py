import functools
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lrm_scorer.artifacts import check_checklist, check_image, check_links, check_size

ENCODINGS = {
    "png": ("png", "RGB", {}),
    "jpeg": ("jpeg", "RGB", {}),
    "progressive": ("jpeg", "RGB", {"progressive": True}),
    "gif": ("gif", "P", {"comment": b"x"}),
    "webp": ("webp", "RGB", {}),
    "lossless": ("webp", "RGB", {"lossless": True}),
    "alpha": ("webp", "RGBA", {}),
}


@functools.cache
def encode(name):
    kind, mode, options = ENCODINGS[name]
    stream = io.BytesIO()
    pytest.importorskip("PIL.Image").new(mode, (300, 7)).save(stream, kind, **options)
    return stream.getvalue()


@pytest.mark.parametrize("name", ENCODINGS)
def test_an_image_written_by_pillow_is_measured(name):
    scores = check_image(encode(name), types=[ENCODINGS[name][0]])
    assert (scores["width"], scores["height"]) == (300, 7)
    assert scores["passed"]


@pytest.mark.parametrize("name", ENCODINGS)
def test_an_image_cut_short_anywhere_is_not_an_image(name):
    data = encode(name)
    assert {check_image(data[:end])["outcome"] for end in range(len(data))} == {"not-an-image"}


@given(st.sampled_from(list(ENCODINGS)), st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_no_damage_to_an_image_crashes_the_validator(name, at, noise):
    data = encode(name)
    data = data[:at] + noise + data[at + len(noise) :]
    assert check_image(data)["size"] == len(data)


@pytest.mark.parametrize(
    ("limits", "outcome"),
    [
        ({"types": ["jpeg"]}, "wrong-image-type"),
        ({"max_bytes": 10}, "too-large"),
        ({"min_dimensions": (300, 8)}, "wrong-dimensions"),
        ({"max_dimensions": (299, 7)}, "wrong-dimensions"),
        ({"min_dimensions": (300, 7), "max_dimensions": (300, 7)}, "ok"),
    ],
)
def test_image_limits(limits, outcome):
    assert check_image(encode("png"), **limits)["outcome"] == outcome


@pytest.mark.parametrize(
    ("data", "outcome"),
    [(b"ab", "ok"), (b"abc", "too-large"), (b"", "too-small"), (None, "missing-artifact")],
)
def test_size_limits_are_inclusive(data, outcome):
    assert check_size(data, max_bytes=2)["outcome"] == outcome


@pytest.mark.parametrize(
    ("text", "wanted", "found"),
    [
        ("见https://v.example/a。", "https://v.example/a", True),
        ("见https://v.example/a即可", "https://v.example/a", True),
        ("[video](https://V.example/a#t=1).", "https://v.example/a", True),
        ("https://v.example/a_(b).", "https://v.example/a_(b)", True),
        ("https://v.example/视频", "https://v.example/视频", True),
        ("https://v.example/ab", "https://v.example/a", False),
        ("https://v.example/watch/7", "https://v.example/watch/*", True),
        ("https://v.example/watch/", "https://v.example/watch/*", False),
        ("https://v.example.other.example/a", "https://v.example*", False),
        ("https://other.example/?to=https://v.example/a", "https://v.example/a", False),
    ],
)
def test_links(text, wanted, found):
    assert check_links(text.encode(), [wanted])["passed"] is found


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("- [x] 视频链接：有\n- [ ] ID", "ok"),
        ("1. ［X］ 视频链接\r\n* [ ] id card", "ok"),
        ("- [ ] 视频链接\n- [ ] ID", "open-item"),
        ("- [x] 视频链接\n- [ ] 视频链接\n- [ ] ID", "open-item"),
        ("- [x] 视频链接\n- [ ] video", "missing-item"),
        ("仍需视频链接和 ID", "missing-item"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_checklists(text, outcome, encoding):
    scores = check_checklist(text.encode(encoding), listed=["ID"], ticked=["视频链接"])
    assert scores["outcome"] == outcome


@given(st.none() | st.binary() | st.text("htps:/[]x -.\n()链＃").map(str.encode))
def test_no_bytes_crash_a_validator_or_pass_it(data):
    assert not check_image(data)["passed"]
    assert not check_links(data, ["https://v.example/*"])["passed"]
    assert not check_checklist(data, ticked=["视频"])["passed"]
