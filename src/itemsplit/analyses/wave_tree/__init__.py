"""Trees over the longitudinal model: for whom does the trait change more, or do items behave otherwise?"""
