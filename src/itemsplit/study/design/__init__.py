"""From a config to setups, and to the code that each of them needs."""
