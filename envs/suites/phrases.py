"""The words of the suites that name objects by their look. Alternatives are parted by | or by a line break."""

INSTRUCTIONS = {
    "pick": "Move the {a} into the {b}.",
    "stack": "Set the {a} on top of the {b}.",
    "sort": "Drop the {a} into the {b}.",
    "wipe": "Clean the {b} with the sponge.",
}

LIKE_COLOURS = {
    "red": "a ripe tomato | a fire engine | a strawberry",
    "maroon": "red wine | a dark cherry",
    "orange": "a carrot | a pumpkin | a traffic cone",
    "lime": "a tree frog | a bright new leaf in spring",
    "olive": "an army jacket | a pickled gherkin",
    "navy": "a sailor's dark uniform | new denim",
    "azure": "a clear sky | a forget-me-not",
    "cyan": "a swimming pool | a turquoise",
    "teal": "a peacock's neck | a deep lagoon",
    "violet": "an iris in bloom | a crocus",
    "magenta": "a fuchsia's flower | a dragon fruit's skin",
    "rose": "a raspberry sorbet | a bright flamingo",
    "silver": "kitchen foil | a steel spoon",
    "green": "grass | spinach | a cucumber's skin",
    "blue": "a sapphire | a cornflower",
    "yellow": "a lemon | a ripe banana | a sunflower's petals",
    "purple": "an amethyst | an aubergine",
    "gray": "an elephant | concrete | a rain cloud",
    "black": "coal | a raven | a car's tyre",
    "white": "fresh snow | milk | table salt",
}
LIKENESSES = {
    "cube": "a die from a board game | a lump of sugar",
    "cylinder": "a tin of beans | a drum",
    "triangular prism": "a wedge of cheese | a slice of cake",
    "star": "a starfish | a sheriff's badge",
    "moon": "a croissant | the letter C",
}
LOOKS = {
    "cube": "with a square top | whose top has four equal sides | whose corners are all right angles",
    "cylinder": "with a round top | whose top is a full circle | whose top has no corner at all",
    "triangular prism": "with a three-sided top | whose top has just three corners",
    "star": "with five points | with five arms that stick out from its middle",
    "moon": "with two curved horns | with a round bite out of one side",
}
LYING = {
    "horizontal": "area that lies in the picture as the horizon does | area that runs in the picture as a shelf does",
    "vertical": "area that runs in the picture as a flagpole does | area that runs in the picture as a plumb line does",
}

# None of these names a colour, a shape or a direction.
BEFORE = """
    My train was late again this morning, and I spent the whole ride thinking about how untidy this lab has become.
    We have visitors coming after lunch, and the last time they were here nothing worked, which I still hear about.
    I was going to do this myself, but the kettle has just boiled and somebody has finally brought in a cake.
    Yesterday a colleague told me a long story about her garden, most of which concerned snails and the weather.
    The budget meeting ran over by an hour, nobody agreed on anything, and we have to hold it again on Thursday.
    It has been raining since Monday, so the football is off and I have the entire afternoon to spend on small jobs.
    """
LEADS = """
    Anyway, while I think of it, | That has nothing to do with you, of course; just | Be that as it may, kindly
    All I need from you for now is this: | Before I forget why I came in,
    """
AFTER = """
    After that I may go for a walk, if the weather holds, or else answer a few of the messages that have piled up.
    There is no hurry about the washing-up, since the dishwasher is being repaired on Friday in any case.
    Later I must ring the dentist, whom I have been putting off since spring, though that is not your concern.
    Somebody once said that a tidy bench makes a tidy mind, but I have never seen much evidence for it.
    The radio says that the roads are busy tonight, so I shall probably stay and finish reading that report.
    """
