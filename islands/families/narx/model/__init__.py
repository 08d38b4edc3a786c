"""The equations in the user's names and units."""
