"""The built-in methods. Each file is hashed with what it imports, so an edit refits only its own methods."""
