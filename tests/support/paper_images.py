"""Images that look like a scan of a handwritten digit."""

from PIL import Image

from kaggle_digits.data.io.image_decoding import to_pil_image


def draw_digit_on_paper(pixels):
    """Return an MNIST digit, enlarged and inverted, off the centre of a white page."""
    page = Image.new("L", (300, 200), 255)
    page.paste(to_pil_image(~pixels).resize((112, 112)), (150, 30))
    return page
