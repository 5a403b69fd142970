"""Put a vision-language model in control of a simulated Franka Panda, and score it."""
