"""`plc demo`. The model and its training are in train.py; the rest prepares data and plots."""
