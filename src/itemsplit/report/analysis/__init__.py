"""The report of the applied analysis: Tables 3 to 6, and Figures 2 and 3."""
