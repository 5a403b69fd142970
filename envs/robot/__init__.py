"""All that is particular to the Franka Panda."""
