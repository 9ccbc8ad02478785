"""Entries for a practice competition, made from its solution."""

import json


def read_solution(workspace):
    return json.loads((workspace / "practice/solution.json").read_text())


def write_entry(workspace, path, public_error_count=0, private_error_count=0):
    """Write a submission file with these numbers of wrong labels in the two halves, and return `path`."""
    solution = read_solution(workspace)
    public_ids = [image_id for image_id in solution["labels"] if image_id not in solution["private"]]
    wrong_ids = public_ids[:public_error_count] + solution["private"][:private_error_count]
    lines = ["ImageId,Label"]
    for image_id, true_label in solution["labels"].items():
        label = (int(true_label) + 1) % 10 if image_id in wrong_ids else true_label
        lines.append(f"{image_id},{label}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def select_columns(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]
