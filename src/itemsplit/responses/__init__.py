"""From a file or a frame to checked integer answers."""
