"""The stories. Every skill is told through each of them, so a story says nothing of the skill."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Story:
    name: str
    person: str
    friend: str
    things: str
    box: str
    boxes: str
    extras: str  # a second kind of thing

    @property
    def thing(self) -> str:
        return self.things.removesuffix("s")

    @property
    def extra(self) -> str:
        return self.extras.removesuffix("s")


STORIES = (
    Story("bakery", "Nora", "Sam", "muffins", "tray", "trays", "pies"),
    Story("library", "Omar", "Lily", "books", "shelf", "shelves", "maps"),
    Story("orchard", "Rosa", "Ben", "apples", "basket", "baskets", "melons"),
    Story("school", "Ken", "Maya", "pencils", "case", "cases", "rulers"),
    Story("toy shop", "Ivy", "Leo", "marbles", "jar", "jars", "kites"),
    Story("garden", "Paul", "Anna", "roses", "bucket", "buckets", "pots"),
    Story("post office", "Tara", "Hugo", "stamps", "folder", "folders", "cards"),
    Story("market", "Raj", "Emma", "candles", "box", "boxes", "lamps"),
)
