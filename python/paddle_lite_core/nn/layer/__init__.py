"""Layers, one module for each family. They are public as `nn.*`."""
