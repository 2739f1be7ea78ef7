"""Functions on variables, one module for each family. They are public at the package's top."""
