"""Scenes as data: shapes, colours, layouts, cameras and scene files. Nothing here simulates or draws."""
