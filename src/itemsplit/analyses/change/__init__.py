"""Is the measured change real?"""
