"""How the pictures of `fastbayes.plot` are drawn."""
