"""Results in words. Nothing here estimates or decides."""
