"""The stories. Every skill is told through each of them, so a story says nothing of the skill."""

from dataclasses import dataclass
from itertools import cycle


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

# The repair experiment's stories. No two share a person or a thing.
_PEOPLE = """Adam Alice Brian Bella Carl Clara David Diana Eric Elena Frank Fiona George Grace Henry
Hannah Ian Iris Jack Julia Kevin Kate Luke Laura Mark Mia Noah Nina Oscar Olivia Peter Priya Ryan
Ruth Simon Sara Tom Tina Victor Vera Walter Wendy Alan Amy Bob Beth Chris Carol Dan Dora Ethan Eva
Fred Faith Gary Gina Harry Helen Isaac Irene James Jane Karl Karen Liam Lucy Max Maria Nick Nancy
Owen Olga Philip Paula Robert Rita Steve Sophie Tim Teresa Aaron Abby Boris Brenda Caleb Cora Derek
Doris Eli Erin Gavin Gwen Hank Heidi Jason Jill Kurt Kara Lars Leah Miles Mona Nigel Nadia Otto Opal
Percy Polly Ross Rhea Seth Stella Todd Tess Vince Violet Wade Willa Yusuf Yara"""
_THINGS = """cookies cakes pears lemons pens notebooks balls dolls tulips seeds coins medals cups
plates shirts hats eggs onions nails hammers shells stones beads rings stickers posters carrots
peppers buttons ribbons bagels rolls plums oranges crayons markers blocks puzzles spoons bowls socks
gloves screws bolts magnets clocks tickets badges bananas coconuts envelopes labels balloons flags
bricks tiles towels pillows bottles mugs feathers nests drums flutes cables plugs donuts tarts limes
grapes erasers staplers robots trains forks pans belts coats hooks ropes almonds apricots crackers
lanterns sandals ties pebbles statues tacos noodles chains drills kiwis papayas journals globes
saucers teapots aprons mittens shovels rakes violins guitars mints cupcakes planks ladders tokens
prizes razors combs cushions curtains beets turnips arrows shields tablets speakers"""
_BOXES = ("bag", "crate", "bin", "carton", "drawer", "chest", "tub", "sack", "cart", "barrel")

_people, _things = _PEOPLE.split(), _THINGS.split()
_casts = zip(_people[::2], _people[1::2], _things[::2], _things[1::2], cycle(_BOXES))
MORE_STORIES = tuple(
    Story(thing, person, friend, thing, box, f"{box}s", extra)
    for person, friend, thing, extra, box in _casts
)
