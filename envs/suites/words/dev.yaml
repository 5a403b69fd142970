# The words of the dev split. Training has none of them, so that it shows how a model takes new ones.
sentences:
  pick: |
    Relocate {a} into {b}. | Stow {a} inside {b}.
  stack: |
    Position {a} on top of {b}. | Settle {a} upon {b}.
  sort: |
    Slip {a} into {b}. | Send {a} down {b}.
  wipe: |
    Rub {b} clean with {a}. | Dust {b} off.
relations:
  left: |
    left {} | {} over on the left
  right: |
    right {} | {} over on the right
  front: |
    front {} | {} toward the front
  rear: |
    rear {} | {} toward the rear
forms:
  color: |
    {to} {noun}
  horizontal: |
    {to} {noun}
  vertical: |
    {to} {noun}
  colors_like: |
    {noun} tinted like {to} | {noun} having the tone of {to}
  shapes_like: |
    {noun} formed like {to} | {noun} that could pass for {to}
  looks: |
    {noun} {to}
  lying_like: |
    {noun} that extends on the screen like {to}
  talk: |
    {after} {before} {lead} {task}
colors_like:
  red: a postbox | a radish
  maroon: a cranberry sauce | a pomegranate's seeds
  orange: a satsuma | a fox's coat
  lime: a tennis court's ball | an unripe pear
  olive: a jeep from the war | dried oregano
  navy: a dusk at its end | a school's dark jumper
  azure: a fine day overhead | a hydrangea
  cyan: an iceberg | a coral reef's shallows
  teal: a duck's wing patch | a jade pendant
  violet: a clematis | a sprig of verbena
  magenta: a rhododendron | a shocking pink scarf
  rose: a ballerina's tutu | a cooked prawn
  silver: a tin whistle | a trumpet of nickel
  green: a holly bush | parsley
  blue: a delphinium | a pair of jeans
  yellow: a buttercup | custard
  purple: a mulberry | a red cabbage
  gray: a pebble | a donkey
  black: a bowler hat | charcoal
  white: a ghost | a bedsheet
shapes_like:
  cube: a bouillon block | a shipping carton
  cylinder: a bucket | a spool of thread
  triangular prism: a gable | a set square
  star: a sea creature with rays | a film critic's mark
  moon: a scythe's blade | a hook
looks:
  cube: that shows a square from above | having four equal edges on its upper face
  cylinder: that shows a circle from above | having a rounded outline
  triangular prism: that shows a triangle from above | having three sharp edges
  star: having five prongs | that bristles with points
  moon: having a hollowed, curving outline | that arches between two tips
lying_like:
  horizontal: a hyphen | a bench's seat
  vertical: a tower | an icicle
talk:
  before: |
    The heating has failed on the third floor, and everyone there is working in gloves.
    Last night I dreamt that I had to give a lecture in a language that I do not speak.
    Our supplier has sent the wrong screws for the second time this month.
  lead: |
    All the same, | Which brings me to my request:
  after: |
    I shall be at the post office for the next half an hour, in the usual queue.
    With luck the network will be working again by the time you have finished.
