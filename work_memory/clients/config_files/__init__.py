"""What gets registered in a client's settings, and editing those files without disturbing the rest."""
