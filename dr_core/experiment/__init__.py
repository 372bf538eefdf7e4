"""Requests, the sweep that answers them, and results."""
