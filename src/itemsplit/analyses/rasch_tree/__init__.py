"""For whom do items work differently?"""
