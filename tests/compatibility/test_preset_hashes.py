"""The `requested` hash decides reuse and resume, so the names, order and defaults of a recipe's fields are pinned."""

import pytest

from kaggle_digits.config.loading import list_preset_names
from kaggle_digits.store.workspace import Workspace
from kaggle_digits.training.job import TrainingJob
from kaggle_digits.training.options import TrainingOptions

# A change to a preset changes its hash, on purpose. A change to `Recipe` alone must change none.
REQUESTED_HASHES = {
    "best": "e15accd72731d768ba2f1dd64f0d2c68cca812c5bf01a57a13b5c4a50d841f3e",
    "classic-batchnorm": "36c6dae373147cc54a9bb9a6f3f0564721622eb92e061a30b2e3776100aeca84",
    "classic-cnn": "86f2a918bc3ea37755279aa92e4e4c9e187d4e7f44538604cb2187a794fe6054",
    "classic-folders": "774c4422a6cdb9b82d032b5ed1171e7c4b71be860c17348b8d47fb4837454377",
    "classic-folders-tuned": "335f23b2a6d102bef93d05da10077c2ab72363300134b9ef86c7d67bfe085152",
    "classic-minimal": "5b7a65405b87ac079b76fc62acf19e4e170bf53b43776c5686d68f4cd536079f",
    "classic-mlp": "c1b613933c58be7a8fdf4a04900a9118da89b0e5447203afbd0c04d59c8d1832",
    "classic-photos": "48ff18ce99dd115e3e4244cc9d05af3d14803255f2ec3344f7cbe86f78405676",
    "classic-photos-deep": "fdca20e175bd6579d8874ed807d4b2325aa7d1315c8aab5b39fdcc01bb56bdbb",
    "default": "22041bde7f746df48e5cd078d62478b3711725a30426c9059d01f360e970bc4b",
    "fast": "7cae8f45e5a5abda06f1da7cba2bc2c1d8e42f8e6aaddeb46eb8dfc500a65342",
    "photos": "ecf0db7fb03a24ccb51247e50552ada37e5ca67a007191f12c4c5b888a6819de",
}


def test_every_preset_has_a_pinned_hash():
    assert list_preset_names() == sorted(REQUESTED_HASHES)


@pytest.mark.parametrize("preset", REQUESTED_HASHES)
def test_the_requested_hash_of_a_preset_is_unchanged(practice_workspace, preset):
    job = TrainingJob.from_options(Workspace(practice_workspace), TrainingOptions(preset))
    assert job.identity["requested"] == REQUESTED_HASHES[preset]
