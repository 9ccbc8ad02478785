import pytest

from tests.support.image_files import save_gray_images, summarize_gray_images


@pytest.mark.parametrize("wrapper", ["", "set/", "set/set/"])
def test_metadata_and_wrapper_directories_are_not_classes(workspace, tmp_path, package_directory, wrapper):
    image_names = [wrapper + name for name in ("cat/a.JPG", "dog/b.png", "dog/puppies/c.png")]
    ignored_names = [
        "__MACOSX/cat/._a.JPG",
        ".DS_Store",
        *(wrapper + name for name in (".ipynb_checkpoints/a.png", "cat/._a.JPG", "cat/Thumbs.db", "notes/README.txt")),
    ]
    directory = save_gray_images(tmp_path / "données brutes", image_names + ignored_names)
    assert summarize_gray_images(workspace.load_dataset(package_directory(directory))) == [
        ("cat/a.JPG", "cat", 0),
        ("dog/b.png", "dog", 10),
        ("dog/puppies/c.png", "dog", 20),
    ]


def test_symbolic_links_are_followed_unless_they_form_a_cycle(workspace, tmp_path):
    directory = save_gray_images(tmp_path / "set", ["a/1.png"])
    (directory / "b").symlink_to(save_gray_images(tmp_path / "elsewhere", ["2.png"]))
    (directory / "a/cycle").symlink_to(directory)
    assert summarize_gray_images(workspace.load_dataset(directory)) == [(1, "a", 0), (2, "b", 0)]
