import pytest

from kaggle_digits.data.io.delimiters import detect_delimiter


@pytest.mark.parametrize(
    ("lines", "options", "expected"),
    [
        (["a,b", "1,2"], {}, ","),
        (["a\tb", "1\t2"], {}, "\t"),
        (["0,5;0,25", "0,1;0,2"], {}, ";"),
        (["title; subtitle", "a,b", "1,2"], {}, ","),
        (["a;b,c,d"], {"min_count": 2}, ","),
        (["a|b,c"], {"candidates": ";,"}, ","),
        (["a,b"], {"min_count": 2}, None),
        (["label", "1"], {}, None),
        ([], {}, None),
    ],
)
def test_the_delimiter_of_most_lines_is_detected(lines, options, expected):
    assert detect_delimiter(lines, **options) == expected
