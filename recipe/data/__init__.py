"""Building a data set, from annotated scenes and from the expert."""
