"""Change the ids of a workspace's test images."""


def write_test_ids(workspace, ids):
    """Add an id column to a test.csv that has none. The images and their order stay the same."""
    path = workspace / "data/test.csv"
    lines = path.read_text().splitlines()
    path.write_text("".join(f"{image_id},{line}\n" for image_id, line in zip(["id", *ids], lines, strict=True)))
