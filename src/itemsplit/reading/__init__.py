"""From a user's file or frame to checked answers."""
