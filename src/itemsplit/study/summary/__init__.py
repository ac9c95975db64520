"""From stored fits to performance measures."""
