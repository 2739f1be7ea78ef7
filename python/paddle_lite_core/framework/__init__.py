"""Programs, variables and scopes: what the rest of the package is built from."""
