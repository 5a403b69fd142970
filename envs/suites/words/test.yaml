# The words of the test split. Published scores rest on them, and no other split may have them.
sentences:
  pick: |
    Move {a} into {b}.
  stack: |
    Set {a} on top of {b}.
  sort: |
    Drop {a} into {b}.
  wipe: |
    Clean {b} with {a}.
relations:
  left: |
    left {}
  right: |
    right {}
  front: |
    front {}
  rear: |
    rear {}
forms:
  color: |
    {to} {noun}
  horizontal: |
    {to} {noun}
  vertical: |
    {to} {noun}
  colors_like: |
    {noun} with the colour of {to}
  shapes_like: |
    {noun} shaped like {to}
  looks: |
    {noun} {to}
  lying_like: |
    {noun} {to}
  talk: |
    {before} {lead} {task} {after}
colors_like:
  red: |
    a ripe tomato | a fire engine | a strawberry
  maroon: |
    red wine | a dark cherry
  orange: |
    a carrot | a pumpkin | a traffic cone
  lime: |
    a tree frog | a bright new leaf in spring
  olive: |
    an army jacket | a pickled gherkin
  navy: |
    a sailor's dark uniform | new denim
  azure: |
    a clear sky | a forget-me-not
  cyan: |
    a swimming pool | a turquoise
  teal: |
    a peacock's neck | a deep lagoon
  violet: |
    an iris in bloom | a crocus
  magenta: |
    a fuchsia's flower | a dragon fruit's skin
  rose: |
    a raspberry sorbet | a bright flamingo
  silver: |
    kitchen foil | a steel spoon
  green: |
    grass | spinach | a cucumber's skin
  blue: |
    a sapphire | a cornflower
  yellow: |
    a lemon | a ripe banana | a sunflower's petals
  purple: |
    an amethyst | an aubergine
  gray: |
    an elephant | concrete | a rain cloud
  black: |
    coal | a raven | a car's tyre
  white: |
    fresh snow | milk | table salt
shapes_like:
  cube: |
    a die from a board game | a lump of sugar
  cylinder: |
    a tin of beans | a drum
  triangular prism: |
    a wedge of cheese | a slice of cake
  star: |
    a starfish | a sheriff's badge
  moon: |
    a croissant | the letter C
looks:
  cube: |
    with a square top | whose top has four equal sides | whose corners are all right angles
  cylinder: |
    with a round top | whose top is a full circle | whose top has no corner at all
  triangular prism: |
    with a three-sided top | whose top has just three corners
  star: |
    with five points | with five arms that stick out from its middle
  moon: |
    with two curved horns | with a round bite out of one side
lying_like:
  horizontal: |
    that lies in the picture as the horizon does | that runs in the picture as a shelf does
  vertical: |
    that runs in the picture as a flagpole does | that runs in the picture as a plumb line does
talk:
  before: |
    My train was late again this morning, and I spent the whole ride thinking about how untidy this lab has become.
    We have visitors coming after lunch, and the last time they were here nothing worked, which I still hear about.
    I was going to do this myself, but the kettle has just boiled and somebody has finally brought in a cake.
    Yesterday a colleague told me a long story about her garden, most of which concerned snails and the weather.
    The budget meeting ran over by an hour, nobody agreed on anything, and we have to hold it again on Thursday.
    It has been raining since Monday, so the football is off and I have the entire afternoon to spend on small jobs.
  lead: |
    Anyway, while I think of it, | That has nothing to do with you, of course; just | Be that as it may, kindly
    All I need from you for now is this: | Before I forget why I came in,
  after: |
    After that I may go for a walk, if the weather holds, or else answer a few of the messages that have piled up.
    There is no hurry about the washing-up, since the dishwasher is being repaired on Friday in any case.
    Later I must ring the dentist, whom I have been putting off since spring, though that is not your concern.
    Somebody once said that a tidy bench makes a tidy mind, but I have never seen much evidence for it.
    The radio says that the roads are busy tonight, so I shall probably stay and finish reading that report.
