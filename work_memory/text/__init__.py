"""How text is taken apart: into the terms of the index."""
