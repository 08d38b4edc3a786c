import pytest

from islands.core.atomic import atomic_file, write_text
from islands.core.errors import InputError


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "model.txt"
    write_text(path, "°\n")
    with pytest.raises(KeyboardInterrupt), atomic_file(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"\xc2\xb0\n"
    assert list(tmp_path.iterdir()) == [path]


def test_replacing_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(mode=0o600)
    link.symlink_to(target)
    write_text(link, "new", follow_link=True)
    assert target.read_text() == "new"
    assert target.stat().st_mode & 0o777 == 0o600
    write_text(link, "the folder's own")
    assert (target.read_text(), link.read_text(), link.is_symlink()) == ("new", "the folder's own", False)


@pytest.mark.parametrize("place", ["absent/out.csv", "file/out.csv", "."])
def test_unwritable_places(tmp_path, place):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot write"):
        write_text(tmp_path / place, "text")
