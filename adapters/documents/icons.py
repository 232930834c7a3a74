"""Cells of a page's table that say yes or no with a picture alone."""

from lxml import etree

_OF_AN_ICON = "ancestor::*[self::svg or contains(@class, 'sr-only') or contains(@class, 'visually-hidden')]"
# A table without headers may only lay out the page, and its pictures are no values.
_ROWS = "//table[(tr | */tr)/th]/tr | //table[(tr | */tr)/th]/*/tr"
_CELLS = f"td[*][not(.//table | .//math | .//text()[normalize-space()][not({_OF_AN_ICON})])]"
_LABELS = ".//img/@alt | .//@aria-label | .//text()[not(parent::style)]"


def spell_icons(root: etree._Element) -> None:
    """Such a cell takes the words that a screen reader would say."""
    if next(root.iter("th"), None) is None:
        return
    for cell in root.xpath(f"({_ROWS})/{_CELLS}"):
        if label := next(filter(str.strip, cell.xpath(_LABELS)), ""):
            cell[:], cell.text = [], str(label)
