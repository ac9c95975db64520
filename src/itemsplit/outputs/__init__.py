"""Folders of results. itemsplit replaces or removes only what it wrote itself."""
