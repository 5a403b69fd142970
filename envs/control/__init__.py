"""Ways to move the arm. Each is one file with a `Controller`."""
