"""Models behind a server. Each API is one file, with a subclass of `model.ServedModel`."""
