"""How sure a model is: its ensemble's runs, and the band that they give."""
