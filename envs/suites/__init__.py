"""How each suite draws its scenes and words its instructions."""
