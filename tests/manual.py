from pathlib import Path


def example(page):
    """The first Python example on a page of the manual."""
    text = (Path(__file__).parents[1] / "docs" / page).read_text(encoding="utf-8")
    return text.partition("```python\n")[2].partition("```")[0]
