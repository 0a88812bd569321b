"""What only a server can do to a gallery: go away, come back, and hold other programs' tables."""

import pytest

from rdv_torch import Gallery, GalleryError
from rdv_torch.errors import GalleryGoneError
from tests.support import noise, run_sql

pytestmark = pytest.mark.servers


def test_a_gallery_outlives_its_server_and_never_shows_its_password(postgres):
    with Gallery(url := postgres.new_database(), create=True) as gallery, Gallery(url) as idle:

        def add_as_the_server_dies():
            with gallery.transaction(write=True):
                gallery.add("ben", [noise(9)])
                postgres.stop()

        gallery.add("ann", [noise(9)])
        try:
            for call in (add_as_the_server_dies, gallery.writers, lambda: Gallery(url)):
                with pytest.raises(GalleryGoneError, match="cannot be reached") as gone:
                    call()
                assert "sesame" not in str(gone.value)
        finally:
            postgres.start()
        assert gallery.writers() == idle.writers() == {"ann": 1}


def test_a_database_that_is_empty_foreign_or_newer_is_refused(postgres):
    empty, foreign, newer = (postgres.new_database() for _ in range(3))
    run_sql(foreign, "CREATE TABLE cases (name text)")
    Gallery(newer, create=True).close()
    run_sql(newer, "UPDATE settings SET value = '99' WHERE name = 'format'")
    for url, create, cause in (
        (empty, False, "there is no gallery"),
        (foreign, True, "another program's tables"),
        (newer, True, "upgrade"),
        (f"{empty}?sesame", True, "cannot be read"),
        (empty.replace("postgresql", "mysql"), True, "starts with postgresql://"),
    ):
        with pytest.raises(GalleryError, match=cause) as refused:
            Gallery(url, create)
        assert "sesame" not in str(refused.value)
