"""Shapes for synth_model.py. Each module has SHAPES, of names and functions of a Model."""
