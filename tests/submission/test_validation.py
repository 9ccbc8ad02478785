import pytest
from hypothesis import given
from hypothesis import strategies as st

import kaggle_digits as kd
from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.submission.template import SubmissionTemplate
from kaggle_digits.submission.validation import validate_submission

LABELS = [index * 7 % 10 for index in range(200)]


def format_submission(row_format="{id},{label}\n", header="ImageId,Label\n"):
    rows = [row_format.format(id=index + 1, index=index, label=label) for index, label in enumerate(LABELS)]
    return header + "".join(rows)


CANONICAL_TEXT = format_submission()
VALID_TEXT_BY_VARIANT = {
    "crlf": CANONICAL_TEXT.replace("\n", "\r\n"),
    "quoted header": format_submission(header='"ImageId","Label"\n'),
    "quoted labels": format_submission('{id},"{label}"\n'),
    "byte-order mark": "\ufeff" + CANONICAL_TEXT,
    "no final newline": CANONICAL_TEXT.strip(),
    "rows reversed": "\n".join(["ImageId,Label", *reversed(CANONICAL_TEXT.split()[1:])]),
}
FIXABLE_TEXT_BY_MESSAGE = {
    "header must be": format_submission(header="ImageId,label\n"),
    "CR CR LF": format_submission("{id},{label}.0\r\r\n", ""),
    "count from 0": format_submission("{index},{label}\n", ""),
    "saved index": format_submission("{index},{id},{label}\n", ",ImageId,Label\n"),
    "ImageId column is missing": format_submission("{label}\n", "Label\n"),
    "header ImageId,Label is missing": format_submission("{label}\n", ""),
    "comments": "# run 3, lr=0.1\n" + CANONICAL_TEXT,
    "Lines 1, 203: Empty rows": f"```csv\n{CANONICAL_TEXT}```\n",
    "above the header": "My submission\n" + CANONICAL_TEXT,
    "separated by ';'": CANONICAL_TEXT.replace(",", ";"),
    "must be ImageId,Label": format_submission("{id},{label},0.9\n", "ImageId,Label,Confidence\n"),
    "Line 1: The first column": format_submission("{index},{id},{label}\n", ""),
    "header must be Image": format_submission(header="ImageId,0\n"),
    "Line 2: The ImageId column": format_submission("{label}\n"),
    "Line 2: The first column": format_submission('"{id}",{id},{label}\n'),
    "Spaces": CANONICAL_TEXT.replace(",", ", "),
    "Empty columns": CANONICAL_TEXT.replace("\n", ",\n"),
    "Line 1: The header": format_submission("{label},{id}\n", "Label,ImageId\n"),
    "one too low": format_submission("{index},{label}\n", ",0\n"),
    "Ids are not written": format_submission("{id}.0,{label}\n"),
}
UNFIXABLE_TEXT_BY_MESSAGE = {
    "Line 202: The id is not one": CANONICAL_TEXT + "201,undefined\n",
    "Lines 3, 4: The label is missing": CANONICAL_TEXT.replace("\n2,7\n3,4\n", "\n2,\n3,\n"),
    "like a probability": format_submission("{id},0.{label}5\n"),
    "looks like probabilities": format_submission("{id}" + ",0.1" * 10 + "\n", ""),
    "Line 3: The id is repeated": CANONICAL_TEXT.replace("\n2,", "\n1,"),
    "Ids are missing (1 of 200): 2": CANONICAL_TEXT.replace("\n2,7\n", "\n"),
    "Line 3: The label is not one of": CANONICAL_TEXT.replace("\n2,7\n", "\n2,10\n"),
    "199 labels and no ids": format_submission("{label}\n", "")[2:],
    "is not a submission": "name,age,city,floor\nA,3,B,4\n",
    "Label column is missing": format_submission("{id}\n", "ImageId\n"),
    "lines for 200 ids": "1,1\n" * 200_000,
    "785 columns": ("0," * 784 + "0\n") * 6000,
    "login page": "<html>",
    "empty": "",
}


def validate_text(workspace, text):
    """Validate `text` as candidate.csv, and write the repaired file to fixed.csv."""
    (workspace / "candidate.csv").write_bytes(text.encode())
    return kd.validate(workspace / "candidate.csv", workspace / "fixed.csv", workspace=workspace)


@pytest.mark.parametrize("variant", VALID_TEXT_BY_VARIANT)
def test_a_valid_file_is_accepted(practice_workspace, variant):
    result = validate_text(practice_workspace, VALID_TEXT_BY_VARIANT[variant])
    assert (result["valid"], result["problems"], result["warnings"]) == (True, [], [])
    assert (practice_workspace / "fixed.csv").read_text() == CANONICAL_TEXT


@pytest.mark.parametrize("expected_message", FIXABLE_TEXT_BY_MESSAGE)
def test_a_fixable_problem_is_reported_and_repaired(practice_workspace, expected_message):
    result = validate_text(practice_workspace, FIXABLE_TEXT_BY_MESSAGE[expected_message])
    assert not result["valid"]
    assert expected_message in "\n".join(result["problems"])
    assert all(problem["lines"] and problem["example"] for problem in result["details"])
    assert (practice_workspace / "fixed.csv").read_text() == CANONICAL_TEXT
    with pytest.raises(kd.DigitsError, match="--fix"):
        kd.submit(practice_workspace / "candidate.csv", workspace=practice_workspace)


@pytest.mark.parametrize("expected_message", UNFIXABLE_TEXT_BY_MESSAGE)
def test_an_unfixable_problem_is_reported_and_writes_no_file(practice_workspace, expected_message):
    result = validate_text(practice_workspace, UNFIXABLE_TEXT_BY_MESSAGE[expected_message])
    assert not result["valid"]
    assert expected_message in "\n".join(result["problems"])
    assert not (practice_workspace / "fixed.csv").exists()


def test_a_single_class_is_valid_with_a_warning(practice_workspace):
    result = validate_text(practice_workspace, format_submission("{id},0\n"))
    assert result["valid"]
    assert "one class" in result["warnings"][0]


def test_labels_that_disagree_with_a_run_give_a_warning(trained_workspace):
    result = validate_text(trained_workspace, CANONICAL_TEXT)
    assert result["valid"]
    assert "disagrees with the run" in result["warnings"][0]
    assert not kd.validate(trained_workspace / "runs/one/submission.csv", workspace=trained_workspace)["warnings"]


def test_fix_does_not_overwrite_the_data(practice_workspace):
    validate_text(practice_workspace, CANONICAL_TEXT)
    with pytest.raises(kd.DigitsError, match="another name"):
        kd.validate(
            practice_workspace / "candidate.csv", practice_workspace / "data/train.csv", workspace=practice_workspace
        )


@given(st.lists(st.sampled_from([*'0123,,;" .#-\r\n\n', "ImageId", "Label", "1e999"]), max_size=30).map("".join))
def test_any_text_gives_valid_labels_or_an_unfixable_problem(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("fuzz") / "candidate.csv"
    path.write_bytes(text.encode())
    classes = ("0", "1", "2")
    result = validate_submission(FileSource(path), SubmissionTemplate(("1", "2")), classes)
    if result.labels is None:
        assert result.has_unfixable_problems
    else:
        assert set(result.labels) <= set(classes)
