"""The colours of plots and pages, each for light and for dark."""

COLOURS = {
    "page": ("#ffffff", "#13171e"),
    "ink": ("#1b2230", "#e8ebf0"),
    "soft": ("#566070", "#a2abba"),
    "rule": ("#dde1e8", "#303846"),
    "wash": ("#f3f5f9", "#1c222c"),
    "accent": ("#0b62c4", "#74b4ff"),
    "caution": ("#b4500a", "#f5a565"),
    # Ink stays readable on these two.
    "right": ("#6fb0f5", "#1f5fa8"),
    "wrong": ("#f59a56", "#9c4a10"),
    "green": ("#00805c", "#4fd1a5"),
    "purple": ("#a2429b", "#e59be0"),
    "gold": ("#997a00", "#e6cf4a"),
}
SERIES = ("accent", "caution", "green", "purple", "gold", "soft")
DASHES = (None, "7 4", "2 4", "10 3 2 3")
