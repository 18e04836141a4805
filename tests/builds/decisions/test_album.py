"""Which picture goes where, and what counts against the cap."""

import pytest

from claudex.builds.decisions import album
from claudex.builds.decisions.album import PictureFetched
from claudex.builds.pictures.records import Album, Picture, Slot
from claudex.protocol.records import Failure


def slot(description, shape="landscape"):
    return Slot(description, description, shape)


def upload(name, size=(800, 600)):
    return Picture(name, "uploads", name, *size)


def shown(state):
    return {place.description: picture.name for place, picture in state.placed}


def test_uploads_go_by_name_then_shape_then_order():
    places = [
        slot("The door", "portrait"),
        slot("The team"),
        slot("Croissants"),
        slot("焼きたてのパン"),
    ]
    files = [upload("IMG_1.jpg"), upload("パン.jpg"), upload("IMG_2.jpg", (600, 900))]
    files += [upload("butter_croissant.png"), upload("IMG_3.jpg")]
    assert shown(album.with_uploads_placed(Album("uploads", tuple(places), tuple(files)))) == {
        "The door": "IMG_2.jpg",
        "The team": "IMG_1.jpg",
        "Croissants": "butter_croissant.png",
        "焼きたてのパン": "パン.jpg",
    }


def test_an_upload_follows_a_reworded_slot_but_one_taken_out_stays_out():
    state = album.with_uploads_placed(Album("uploads", (slot("Old"),), (upload("a"),)))
    state = album.with_uploads_placed(album.with_slots(state, [slot("New"), slot("Other")]))
    assert shown(state) == {"New": "a"}
    assert shown(album.with_uploads_placed(album.assign(state, "New", None))) == {}


def test_a_slot_that_leaves_and_returns_is_not_filled_again():
    state, _ = album.claim_slots(Album("generated", (slot("One"),)), 3, 12)
    state = album.with_fetched(
        album.with_slots(state, []), PictureFetched("One", "generated", upload("a"))
    )
    state = album.with_slots(state, [slot("One", "wide")])
    assert (shown(state), album.claim_slots(state, 3, 12)[1]) == ({"One": "a"}, [])


def test_the_users_choice_stands_against_a_late_picture():
    state, _ = album.claim_slots(Album("openverse", (slot("One"),)), 1, 12)
    state = album.add_upload(state, upload("mine"), "One")
    state = album.with_fetched(state, PictureFetched("One", "openverse", upload("late")))
    assert (shown(state), len(state.pictures)) == ({"One": "mine"}, 2)


@pytest.mark.parametrize(
    ("kind", "counted"), [("refused", 0), ("unreachable", 0), ("slow", 1), ("failing", 1)]
)
def test_a_failure_counts_unless_it_surely_cost_nothing_and_is_not_retried(kind, counted):
    state, _ = album.claim_slots(Album("generated", (slot("One"),)), 3, 12)
    state = album.with_fetched(
        state, PictureFetched("One", "generated", None, Failure(kind, "No."))
    )
    assert (state.generated, album.claim_slots(state, 3, 12)[1]) == (counted, [])
    assert len(album.with_source(state, "openverse").waiting) == 1
