"""The closed loop: policies, reply parsing and model back ends."""
