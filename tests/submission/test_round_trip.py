"""A submission file that was written reads back."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kaggle_digits.data.io.file_source import FileSource
from kaggle_digits.submission.template import SubmissionTemplate, read_labels, read_template, render_predictions
from kaggle_digits.submission.validation import validate_submission

NAMES = st.text('abé猫 ,;"-_.1', min_size=1, max_size=6).filter(lambda name: name == name.strip())


def test_ids_and_labels_are_written_unchanged_with_or_without_a_template():
    ids = ("=1+1", "-a", "b")
    for template in (None, SubmissionTemplate(ids)):
        text = render_predictions(np.array(ids), ["@x", "=1+1", "-ve"], template)
        assert text.split()[1:] == ["=1+1,@x", "-a,=1+1", "b,-ve"]


@given(
    data=st.data(),
    ids=st.lists(st.integers(0, 40).map(str) | NAMES.map("img{}".format), min_size=1, max_size=30, unique=True),
    classes=st.lists(st.integers(0, 30).map(str) | NAMES, min_size=1, max_size=5, unique=True),
    columns=st.sampled_from([("ImageId", "Label"), ("id", "label")]),
    line_ending=st.sampled_from(["\n", "\r\n"]),
)
def test_a_submission_reads_back_in_any_row_order(tmp_path_factory, data, ids, classes, columns, line_ending):
    template = SubmissionTemplate(tuple(ids), columns)
    labels = [data.draw(st.sampled_from(classes)) for _ in ids]
    text = template.render(labels)
    path = tmp_path_factory.mktemp("round_trip") / "submission.csv"
    path.write_text(text, encoding="utf-8")
    assert read_template(FileSource(path)) == template
    assert read_labels(text) == labels

    header, *rows = text.splitlines()
    path.write_bytes(line_ending.join([header, *data.draw(st.permutations(rows))]).encode())
    validation = validate_submission(FileSource(path), template, classes)
    assert validation.problems == []
    assert validation.labels == labels
