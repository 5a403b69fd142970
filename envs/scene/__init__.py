"""Scenes as data: shapes, colours, layouts and cameras. Nothing here simulates or draws."""
