"""The spatial fine-tuning recipe: data, training and scoring."""
