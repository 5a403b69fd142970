"""Fine-tuning a model. It imports without the simulator."""
