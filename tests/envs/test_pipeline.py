import numpy as np
import pytest
from PIL import Image as Pillow

from rlrun.contract import Composite, Space, Spaces
from rlrun.contract.images import Image
from rlrun.contract.spaces import structured
from rlrun.envs import pipeline
from rlrun.errors import BadInput


def picture(shape):
    return Space.box(np.zeros(shape), np.full(shape, 255), np.uint8)


def shown(space, frames, earlier=None, **settings):
    """The observation after these flat frames."""
    settings, raw = pipeline.Settings(**settings), Spaces(space, Space.discrete(2))
    piped, out = pipeline.Pipeline(settings, raw), settings.spaces(raw).obs
    obs = np.zeros(out.size, out.dtype)
    for t, frame in enumerate(frames):
        piped.latest[:], piped.earlier[:] = frame.ravel(), 0 if earlier is None else earlier.ravel()
        piped.show(obs, t == 0, earlier is not None)
    return structured(out, obs)


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize(("crop", "size"), [(None, [7, 9]), ([3, 2, 12, 15], None), ([3, 2, 12, 15], [30, 4])])
def test_a_new_pixel_is_the_mean_of_the_area_that_it_covers(first, grey, crop, size):
    latest, earlier = np.random.default_rng(0).integers(256, size=(2, 21, 20, 3), dtype=np.uint8)
    top, left, height, width = crop or [0, 0, 21, 20]
    expected = np.maximum(latest, earlier)[top : top + height, left : left + width].astype(float)
    rows, columns = size or (height, width)
    expected = expected.repeat(rows, 0).repeat(columns, 1).reshape(rows, height, columns, width, 3).mean((1, 3))
    expected = expected @ [0.299, 0.587, 0.114] if grey else np.moveaxis(expected, 2, 0) if first else expected
    if first:
        latest, earlier = np.moveaxis(latest, 2, 0), np.moveaxis(earlier, 2, 0)
    ours = shown(picture(latest.shape), [latest], earlier, skip=2, max_pool=True, crop=crop, resize=size, grey=grey)
    assert ours.dtype == np.uint8 and ours.shape == expected.shape and np.abs(ours - expected).max() <= 0.501


def test_grey_is_that_of_pillow():
    frame = np.random.default_rng(0).integers(256, size=(9, 8, 3), dtype=np.uint8)
    theirs = np.array(Pillow.fromarray(frame).convert("L"))
    assert (shown(picture(frame.shape), [frame], grey=True) == theirs).mean() > 0.98


def test_each_array_of_a_dict_is_stacked_and_only_pictures_are_edited():
    space = Composite([(("seen",), picture((2, 2))), (("count",), Space.discrete(9))])
    frames = np.zeros((3, space.size), np.uint8)
    space.fields[0].view(frames)[:], space.fields[1].view(frames)[:] = [[0, 2, 4, 6]] * np.c_[1:4], np.c_[5:8]
    ours = shown(space, frames, resize=[1, 1], stack=4)
    assert ours["seen"].tolist() == [[[3]], [[3]], [[6]], [[9]]] and ours["count"].tolist() == [5, 5, 6, 7]


@pytest.mark.parametrize(
    ("shape", "planes"),
    [((210, 160, 3), 1), ((4, 84, 84), 4), ((12, 84, 84), 12), ((10, 10, 10), 1), ((3, 3, 2), 1), ((6, 7, 17), 1)],
)
def test_where_the_channels_are(shape, planes):
    assert Image.of(picture(shape)).planes == planes


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"crop": [5, 0, 6, 1]}, "outside"),
        ({"crop": [1, 1]}, "top, left"),
        ({"resize": [3]}, "height"),
        ({"grey": True}, "3 colours"),
    ],
)
def test_refusals(settings, words):
    with pytest.raises(BadInput, match=words):
        shown(picture((10, 10, 4)), [], **settings)
