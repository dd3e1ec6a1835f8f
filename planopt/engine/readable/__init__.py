"""Writes a plan as SQL for people to read and keep."""
