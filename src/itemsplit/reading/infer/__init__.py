"""From a table to a codebook. A guess may ask or suggest, and never changes the model on weak evidence."""
