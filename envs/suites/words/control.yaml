# The words of control=reworded. Do not change those of train to score better on these.
sentences:
  pick: |
    Carry {a} over to {b} and leave it there. | Would you mind depositing {a} within {b}?
    {a} belongs in {b}; see to it. | Make sure that {b} contains {a} when you finish.
    Fetch {a}. Its destination is {b}.
  stack: |
    Carry {a} over to {b} and leave it sitting on top. | Would you mind perching {a} atop {b}?
    {a} belongs on {b}; see to it. | Make sure that {b} is beneath {a} when you finish.
    Build a tower: start with {b}, and add {a}.
  sort: |
    Carry {a} over to {b} and let it fall through the lid. | Would you mind slotting {a} into {b}?
    {a} belongs in {b}; see to it. | Make sure that {b} contains {a} when you finish.
    Fetch {a}. Its destination is {b}.
  wipe: |
    Carry {a} over to {b} and polish it. | Would you mind giving {b} a good scrubbing?
    There is grime on {b}; see to it. | Make sure that {b} is spotless when you finish.
    Fetch {a}. What it has to cleanse is {b}.
relations:
  left: |
    left-hand {} | {} on the left side of the table | {} lying more towards the left
  right: |
    right-hand {} | {} on the right side of the table | {} lying more towards the right
  front: |
    {} on the front side of the table | {} lying more towards the front
  rear: |
    {} on the rear side of the table | {} lying more towards the back
  near: |
    {} nearest to the viewer
  far: |
    {} furthest away from the viewer
nouns:
  object: |
    object | thing
  container: |
    container | basket
  area: |
    area | zone
