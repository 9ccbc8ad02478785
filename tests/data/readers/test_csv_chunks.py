import pytest
from hypothesis import given
from hypothesis import strategies as st

from kaggle_digits import DigitsError
from tests.support.pixel_tables import PIXEL_NAMES, format_csv, write_and_read_csv


@pytest.mark.parametrize("cell", ["", "ink", "256", "-1", "nan", "inf", "12.5", "4294967296"])
def test_an_invalid_pixel_is_rejected_with_its_line_and_column(tmp_path, csv_rows, cell):
    csv_rows[3][5] = cell
    with pytest.raises(DigitsError, match=r"table.csv.*line 5, column 6 \(pixel4\)"):
        write_and_read_csv(tmp_path, "\n" + format_csv(csv_rows))


@pytest.mark.parametrize("row_index", [1, 7])
def test_a_short_row_is_rejected_with_its_line_and_column(tmp_path, csv_rows, row_index):
    csv_rows[row_index] = csv_rows[row_index][:100]
    with pytest.raises(DigitsError, match=f"line {row_index + 1}, column 101"):
        write_and_read_csv(tmp_path, format_csv(csv_rows))


@given(
    cells=st.lists(st.text("0123456789", min_size=1, max_size=3), min_size=34, max_size=34),
    injected_index=st.integers(1, 33),
    injected_cell=st.sampled_from(["7", "", "0007", "1000", "256", "1,1", "1\n1"]),
)
def test_the_fast_path_gives_the_results_and_errors_of_loadtxt(tmp_path_factory, cells, injected_index, injected_cell):
    cells = [str(int(cell) % 256) if int(cell) > 255 else cell for cell in cells]
    cells[injected_index] = injected_cell
    header = format_csv([["label", *PIXEL_NAMES[:16]]])
    body = format_csv([cells[:17], cells[17:]])
    directory = tmp_path_factory.mktemp("fast_path")

    def get_digest_or_error(content):
        try:
            return write_and_read_csv(directory, content).digest
        except DigitsError as error:
            return str(error)

    # A space disables the fast path.
    assert get_digest_or_error(header + body) == get_digest_or_error(header + " " + body)
