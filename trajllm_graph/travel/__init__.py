"""How long a trip takes, and by which mode. Nothing else in the package estimates a travel time."""
