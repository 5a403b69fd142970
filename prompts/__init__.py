"""Prompt templates, and the code that fills them."""

# Each built-in prompt has a template of its name, and a way to name objects.
PROMPTS = {"op": "number", "sip": "kind", "op_closeups": "number", "gr3d": "number"}
