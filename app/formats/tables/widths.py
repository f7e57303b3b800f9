"""Full-width characters, as East Asian keyboards type digits and their marks."""

from app.formats.tables.blocks import Cells

# Not NFKC, which would also read 10² as 102.
TO_NARROW = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)} | {0x3000: ord(" ")}


def narrow(cells: Cells) -> Cells:
    """For numbers and times alone, as a tag is kept verbatim."""
    return cells if "".join(cells).isascii() else [cell.translate(TO_NARROW) for cell in cells]
