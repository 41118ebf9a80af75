"""Times rowmill beside its peers, and checks every result. Run it with ./dev bench."""
