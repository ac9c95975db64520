"""The report of a simulation study. Its tables and figures follow whichever factors vary."""
