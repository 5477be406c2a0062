"""The parts of `check_clients.py`."""
